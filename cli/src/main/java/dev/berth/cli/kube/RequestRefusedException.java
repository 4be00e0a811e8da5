package dev.berth.cli.kube;

import com.fasterxml.jackson.databind.JsonNode;
import dev.berth.api.Names;
import dev.berth.cli.model.CliException;
import dev.berth.cli.text.Json;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The API server has refused a request. The message says what to do about it. */
public final class RequestRefusedException extends CliException {
    private static final Pattern PREAMBLE = Pattern.compile(
            "^.*?(admission webhook \"[^\"]*\" denied the request|ValidatingAdmissionPolicy '[^']*' with binding '[^']*' denied request): ");
    private static final Pattern RBAC =
            Pattern.compile("User \"(.*?)\" cannot (\\w+) resource \"(.*?)\" in API group \".*?\" (.*?)(:.*)?$");

    private final int code;
    private final boolean missingObject;
    private final boolean lacksRight;
    private final boolean awaitsCheckpoint;

    RequestRefusedException(int code, String path, String body) {
        super(describe(code, path, Json.parse(body)));
        this.code = code;
        this.lacksRight = code == 403
                && RBAC.matcher(Json.parse(body).path("message").asText()).find();
        this.missingObject = code == 404 && Json.parse(body).at("/details/name").isTextual();
        this.awaitsCheckpoint = code == 429
                && Json.parse(body)
                        .at("/details/causes")
                        .valueStream()
                        .noneMatch(cause -> cause.path("reason").asText().equals("DisruptionBudget"));
    }

    public int code() {
        return code;
    }

    /** Returns whether RBAC refused the request, as opposed to an admission rule or a quota. */
    public boolean lacksRight() {
        return lacksRight;
    }

    /** An eviction was put off, but not by a PodDisruptionBudget. Berth's webhook does that until the pod has checkpointed. */
    public boolean awaitsCheckpoint() {
        return awaitsCheckpoint;
    }

    /** The kind is served, but has no object of that name. */
    boolean missingObject() {
        return missingObject;
    }

    private static String describe(int code, String path, JsonNode status) {
        String message = status.path("message").asText("the server answered with HTTP status " + code);
        Matcher rbac = RBAC.matcher(message);
        if (code == 401) {
            return "the cluster refused your credentials; log in again, or pick another --context";
        }
        if (code == 403 && rbac.find()) {
            return "%s may not %s %s %s; ask an administrator for that right%s"
                    .formatted(
                            rbac.group(1),
                            rbac.group(2),
                            rbac.group(3),
                            rbac.group(4),
                            rbac.group(4).contains("namespace") ? ", or name another namespace with -n" : "");
        }
        if (code == 404
                && path.startsWith("/apis/" + Names.GROUP)
                && !status.at("/details/name").isTextual()) {
            return "this cluster does not have Berth's CRDs; install Berth, or pick another --context";
        }
        if (message.contains("failed calling webhook") && message.contains(Names.GROUP)) {
            return "Berth's operator does not answer; check that it runs, with kubectl berth doctor (" + message + ")";
        }
        return PREAMBLE.matcher(message).replaceFirst("");
    }
}
