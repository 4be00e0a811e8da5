package dev.berth.cli.dashboard;

import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.security.SecureRandom;
import java.util.HexFormat;
import java.util.List;
import java.util.regex.Pattern;

/**
 * Admits only requests from the dashboard's own page. The token is the first part of every path. It is not a cookie,
 * because a browser sends a cookie to every port of its host.
 */
final class RequestGuard {
    private static final int TOKEN_BYTES = 24;
    private static final SecureRandom RANDOM = new SecureRandom();
    /** The port is not compared, so that the page also works through a forwarded port. */
    private static final Pattern LOOPBACK = Pattern.compile("(127\\.0\\.0\\.1|localhost|\\[::1])(:\\d{1,5})?");

    private final String token = newToken();

    String basePath() {
        return "/" + token + "/";
    }

    /** Another name for this address means DNS rebinding, and another origin means a request by another site. */
    static void checkHeaders(String method, List<String> hosts, List<String> origins) {
        if (hosts.size() != 1 || !LOOPBACK.matcher(hosts.getFirst()).matches()) {
            throw new HttpException(403, "the dashboard answers only as 127.0.0.1 or localhost");
        }
        boolean readsOnly = method.equals("GET") && origins.isEmpty();
        if (!readsOnly && !origins.equals(List.of("http://" + hosts.getFirst()))) {
            throw new HttpException(403, "the dashboard answers only its own page");
        }
    }

    /** Returns what follows the token. */
    String checkToken(String path) {
        String base = basePath();
        if (path.length() < base.length() || !same(base, path.substring(0, base.length()))) {
            throw new HttpException(
                    403, "this link is not valid; open the URL that kubectl berth dashboard has printed");
        }
        return path.substring(base.length());
    }

    private static boolean same(String secret, String offered) {
        return MessageDigest.isEqual(secret.getBytes(StandardCharsets.UTF_8), offered.getBytes(StandardCharsets.UTF_8));
    }

    private static String newToken() {
        byte[] bytes = new byte[TOKEN_BYTES];
        RANDOM.nextBytes(bytes);
        return HexFormat.of().formatHex(bytes);
    }
}
