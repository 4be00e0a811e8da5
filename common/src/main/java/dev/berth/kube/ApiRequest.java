package dev.berth.kube;

import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * A request to the API server.
 *
 * @param path includes the query
 * @param body any value that Jackson can write
 * @param accept the media types in which the answer may come
 */
public record ApiRequest(
        String method,
        String path,
        String contentType,
        @Nullable Object body,
        String accept) {
    /** The admission policies exempt only writes that are made under this field manager. */
    private static final String AS_BERTH = "?fieldManager=berth";

    /** Nobody would read a warning about an unknown field, and looking for one makes the server parse twice. */
    private static final String UNCHECKED = AS_BERTH + "&fieldValidation=Ignore";

    private static final String JSON = "application/json";
    private static final String METADATA = JSON + ";as=PartialObjectMetadata;g=meta.k8s.io;v=v1," + JSON;

    private ApiRequest(String method, String path, String contentType, @Nullable Object body) {
        this(method, path, contentType, body, JSON);
    }

    public static ApiRequest get(String path) {
        return new ApiRequest("GET", path, JSON, null);
    }

    /** The server refuses an object with an unknown field. */
    public static ApiRequest create(String collection, Object object) {
        return new ApiRequest("POST", collection + AS_BERTH + "&fieldValidation=Strict", JSON, object);
    }

    public static ApiRequest update(String path, Object object) {
        return new ApiRequest("PUT", path + UNCHECKED, JSON, object);
    }

    public static ApiRequest mergePatch(String path, Object patch) {
        return new ApiRequest("PATCH", path + UNCHECKED, "application/merge-patch+json", patch);
    }

    public static ApiRequest jsonPatch(String path, Object patch) {
        return new ApiRequest("PATCH", path + UNCHECKED, "application/json-patch+json", patch);
    }

    public static ApiRequest delete(String path, Object options) {
        return new ApiRequest("DELETE", path, JSON, options);
    }

    public static ApiRequest deleteUid(String path, String uid) {
        return delete(path, Map.of("preconditions", Map.of("uid", uid)));
    }

    public ApiRequest dryRun() {
        return new ApiRequest(method, path + "&dryRun=All", contentType, body, accept);
    }

    /** Asks for only the object's metadata in return, where a watch delivers the rest anyway. */
    public ApiRequest metadataOnly() {
        return new ApiRequest(method, path, contentType, body, METADATA);
    }
}
