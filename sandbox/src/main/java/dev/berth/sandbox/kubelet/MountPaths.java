package dev.berth.sandbox.kubelet;

import java.util.Comparator;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;

/** Stands in for a mount namespace, by rewriting each mount path in a text to the volume's local folder. */
record MountPaths(Map<String, String> localByMount) {
    private static final String NOT_INSIDE_A_PATH = "(?<![\\w./})~-])";
    private static final String AT_A_NAME_END = "(?![\\w.-])";

    /** One pass, longest path first, so that nested mounts work and nothing is rewritten twice. */
    String rewrite(String text) {
        if (localByMount.isEmpty()) {
            return text;
        }
        String anyMount = localByMount.keySet().stream()
                .sorted(Comparator.comparingInt(String::length).reversed())
                .map(Pattern::quote)
                .collect(Collectors.joining("|", "(?:", ")"));
        return Pattern.compile(NOT_INSIDE_A_PATH + anyMount + AT_A_NAME_END)
                .matcher(text)
                .replaceAll(match -> Matcher.quoteReplacement(localByMount.getOrDefault(match.group(), match.group())));
    }
}
