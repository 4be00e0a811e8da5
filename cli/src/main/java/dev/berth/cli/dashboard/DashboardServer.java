package dev.berth.cli.dashboard;

import static java.util.Objects.requireNonNullElse;

import com.sun.net.httpserver.Headers;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import dev.berth.cli.kube.RequestRefusedException;
import dev.berth.cli.model.CliException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.URLDecoder;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Semaphore;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/** Serves the page and its data on loopback. It passes no request on to the API server as it is. */
final class DashboardServer implements AutoCloseable {
    static final int MOST_REQUESTS = 64;

    private static final String ADDRESS = "127.0.0.1";
    private static final Duration BATCH = Duration.ofMillis(200);
    private static final Duration KEEP_ALIVE = Duration.ofSeconds(5);
    private static final Pattern WORKLOAD = Pattern.compile("api/workloads/([^/]+)/([^/]+)(?:/(\\w+))?");
    private static final Map<String, String> FILES = Map.of(
            "index.html", "text/html; charset=utf-8",
            "main.js", "text/javascript; charset=utf-8",
            "main.css", "text/css; charset=utf-8",
            "icon.svg", "image/svg+xml",
            "inter.woff2", "font/woff2",
            "licenses.txt", "text/plain; charset=utf-8");
    /** The browser loads nothing from elsewhere, and refuses to parse a string as markup. */
    private static final String CONTENT_POLICY =
            "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self';"
                    + " font-src 'self'; connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none';"
                    + " require-trusted-types-for 'script'";

    private final RequestGuard guard = new RequestGuard();
    private final Semaphore requests = new Semaphore(MOST_REQUESTS);
    private final ExecutorService threads = Executors.newVirtualThreadPerTaskExecutor();
    private final HttpServer server;
    private final LiveTables tables;
    private final WorkloadApi workloads;
    private final UsageApi usage;

    DashboardServer(int port, LiveTables tables, WorkloadApi workloads, UsageApi usage) {
        this.usage = usage;
        this.tables = tables;
        this.workloads = workloads;
        try {
            server = HttpServer.create(new InetSocketAddress(InetAddress.ofLiteral(ADDRESS), port), 0);
        } catch (IOException e) {
            throw new CliException(
                    "cannot listen on the port " + port + " (" + e.getMessage() + "); pick another --port");
        }
        server.setExecutor(threads);
        server.createContext("/", this::handle);
        server.start();
    }

    String url() {
        return "http://" + ADDRESS + ":" + server.getAddress().getPort() + guard.basePath();
    }

    @Override
    public void close() {
        server.stop(0);
        threads.shutdownNow();
    }

    private void handle(HttpExchange exchange) throws IOException {
        try (exchange) {
            Headers headers = exchange.getResponseHeaders();
            headers.set("Content-Security-Policy", CONTENT_POLICY);
            headers.set("X-Content-Type-Options", "nosniff");
            headers.set("Referrer-Policy", "same-origin");
            headers.set("Cross-Origin-Resource-Policy", "same-origin");
            headers.set("Cache-Control", "no-store");
            try {
                admit(exchange);
            } catch (HttpException e) {
                send(exchange, Response.error(e.status(), e.getMessage()));
            } catch (RequestRefusedException e) {
                send(exchange, Response.error(e.code(), e.getMessage()));
            } catch (CliException e) {
                send(exchange, Response.error(400, e.getMessage()));
            } catch (RuntimeException e) {
                send(exchange, Response.error(500, e.toString()));
            }
        }
    }

    private void admit(HttpExchange exchange) throws IOException {
        Headers headers = exchange.getRequestHeaders();
        RequestGuard.checkHeaders(
                exchange.getRequestMethod(),
                headers.getOrDefault("Host", List.of()),
                headers.getOrDefault("Origin", List.of()));
        String path = requireNonNullElse(exchange.getRequestURI().getRawPath(), "");
        String route = guard.checkToken(path);
        if (!requests.tryAcquire()) {
            throw new HttpException(
                    429, "the dashboard serves " + MOST_REQUESTS + " requests at once; close some of its tabs");
        }
        try {
            route(exchange, route.isEmpty() ? "index.html" : route);
        } finally {
            requests.release();
        }
    }

    private void route(HttpExchange exchange, String route) throws IOException {
        Matcher workload = WORKLOAD.matcher(route);
        boolean acts = workload.matches() && workload.group(3) != null;
        if (!exchange.getRequestMethod().equals(acts ? "POST" : "GET")) {
            throw new HttpException(405, "this address does not take " + exchange.getRequestMethod());
        }
        Map<String, String> query = query(exchange);
        if (acts) {
            send(
                    exchange,
                    workloads.act(
                            workload.group(1), workload.group(2), query.getOrDefault("uid", ""), workload.group(3)));
        } else if (workload.matches()) {
            send(exchange, workloads.describe(workload.group(1), workload.group(2)));
        } else {
            switch (route) {
                case "api/stream" -> stream(exchange);
                case "api/usage" -> send(exchange, usage.overview(query));
                case "api/usage.csv" -> send(exchange, usage.usageCsv(query));
                case "api/waste.csv" -> send(exchange, usage.wasteCsv(query));
                default -> sendFile(exchange, route);
            }
        }
    }

    /** Sends server-sent events until the page has gone, which shows at the next write. */
    private void stream(HttpExchange exchange) throws IOException {
        exchange.getResponseHeaders().set("Content-Type", "text/event-stream");
        exchange.sendResponseHeaders(200, 0);
        OutputStream body = exchange.getResponseBody();
        try (LiveTables.Subscription subscription = tables.subscribe()) {
            while (true) {
                body.write(("data: " + subscription.next(KEEP_ALIVE) + "\n\n").getBytes(StandardCharsets.UTF_8));
                body.flush();
                Thread.sleep(BATCH);
            }
        } catch (InterruptedException _) {
            Thread.currentThread().interrupt();
        }
    }

    private static void sendFile(HttpExchange exchange, String name) throws IOException {
        String type = FILES.get(name);
        if (type == null) {
            throw new HttpException(404, "the dashboard has nothing at this address");
        }
        try (InputStream file = DashboardServer.class.getResourceAsStream("page/" + name)) {
            if (file == null) {
                throw new HttpException(
                        500, "this kubectl-berth was built without its page; build it with make install");
            }
            send(exchange, 200, type, file.readAllBytes());
        }
    }

    private static Map<String, String> query(HttpExchange exchange) {
        return Stream.of(requireNonNullElse(exchange.getRequestURI().getRawQuery(), "")
                        .split("&"))
                .map(pair -> pair.split("=", 2))
                .filter(pair -> pair.length == 2 && !pair[1].isEmpty())
                .collect(Collectors.toMap(
                        pair -> pair[0],
                        pair -> URLDecoder.decode(pair[1], StandardCharsets.UTF_8),
                        (_, last) -> last));
    }

    private static void send(HttpExchange exchange, Response response) throws IOException {
        send(
                exchange,
                response.status(),
                response.contentType(),
                response.body().getBytes(StandardCharsets.UTF_8));
    }

    private static void send(HttpExchange exchange, int status, String type, byte[] body) throws IOException {
        exchange.getResponseHeaders().set("Content-Type", type);
        exchange.sendResponseHeaders(status, body.length);
        exchange.getResponseBody().write(body);
    }
}
