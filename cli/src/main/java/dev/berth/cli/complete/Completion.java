package dev.berth.cli.complete;

import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import picocli.CommandLine;
import picocli.CommandLine.Model.ArgSpec;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Model.OptionSpec;

/** Works out what may follow the words typed so far. */
public final class Completion {
    /** Looks up the names that a label such as NODE stands for, under the flags typed so far. */
    @FunctionalInterface
    public interface Source {
        List<String> names(String label, Map<String, String> flags);
    }

    private final Source source;
    private final Map<String, String> flags = new HashMap<>();
    private CommandSpec command;
    private Optional<OptionSpec> lacksValue = Optional.empty();
    private int position;

    private Completion(CommandSpec root, Source source) {
        this.command = root;
        this.source = source;
    }

    /** The last word is the one being typed, and may be empty. */
    public static List<String> complete(CommandSpec root, List<String> describe, Source source) {
        List<String> before = describe.subList(0, Math.max(0, describe.size() - 1));
        if (before.contains("--")) {
            return List.of();
        }
        Completion completion = new Completion(root, source);
        before.forEach(completion::take);
        return completion.candidates(describe.isEmpty() ? "" : describe.getLast());
    }

    private void take(String word) {
        CommandLine subcommand = command.subcommands().get(word);
        if (lacksValue.isPresent()) {
            flags.put(lacksValue.get().longestName(), word);
            lacksValue = Optional.empty();
        } else if (word.startsWith("-")) {
            String[] parts = word.split("=", 2);
            lacksValue = valued(parts[0]);
            if (parts.length == 2 && lacksValue.isPresent()) {
                take(parts[1]);
            }
        } else if (subcommand != null) {
            command = subcommand.getCommandSpec();
        } else {
            position++;
        }
    }

    private List<String> candidates(String typed) {
        if (lacksValue.isEmpty() && typed.startsWith("-") && typed.contains("=")) {
            // The shells complete only what follows the equals sign.
            String[] parts = typed.split("=", 2);
            return valued(parts[0]).stream()
                    .flatMap(this::values)
                    .filter(value -> value.startsWith(parts[1]))
                    .toList();
        }
        return lacksValue
                .map(this::values)
                .orElseGet(() -> describe(typed))
                .filter(candidate -> candidate.startsWith(typed))
                .toList();
    }

    private Stream<String> describe(String typed) {
        if (typed.startsWith("-")) {
            return command.options().stream().map(option -> described(option.longestName(), option.description()));
        }
        return Stream.concat(
                command.subcommands().values().stream()
                        .map(sub -> described(
                                sub.getCommandName(),
                                sub.getCommandSpec().usageMessage().description())),
                command.positionalParameters().stream()
                        .filter(parameter -> parameter.index().contains(position))
                        .flatMap(this::values));
    }

    private Optional<OptionSpec> valued(String name) {
        return Optional.ofNullable(command.optionsMap().get(name))
                .filter(option -> option.arity().min() > 0);
    }

    private Stream<String> values(ArgSpec argument) {
        return argument.type().isEnum()
                ? Arrays.stream(argument.type().getEnumConstants()).map(String::valueOf)
                : source.names(argument.paramLabel(), flags).stream();
    }

    private static String described(String word, String[] description) {
        return description.length == 0 ? word : word + "\t" + description[0];
    }
}
