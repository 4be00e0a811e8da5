package dev.berth.sandbox.bench;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.PowerPolicySpec;
import dev.berth.sandbox.SandboxException;
import dev.berth.sandbox.home.JsonFiles;
import picocli.CommandLine.Option;

/** The {@code -o} option of a benchmark, whose result is a record of figures. */
public final class ResultOption {
    enum Format {
        TABLE,
        JSON
    }

    @Option(
            names = {"-o", "--output"},
            description = "table (the default) or json.")
    Format format = Format.TABLE;

    public void print(Record result) {
        if (format == Format.JSON) {
            System.out.println(JsonFiles.format(result));
        } else {
            new ObjectMapper()
                    .valueToTree(result)
                    .properties()
                    .forEach(field -> System.out.printf("%-34s %s%n", field.getKey(), field.getValue()));
        }
    }

    static double percent(double share) {
        return Math.round(share * 100_000) / 1000.0;
    }

    static PowerPolicySpec policy(PowerPolicySpec.Mode mode, double slowdownPercent) {
        if (!(slowdownPercent >= 0 && slowdownPercent <= 50)) {
            throw new SandboxException("--slowdown is a percentage from 0 to 50, such as 5");
        }
        ObjectMapper mapper = new ObjectMapper();
        ObjectNode spec = mapper.valueToTree(PowerPolicySpec.DEFAULTS);
        return mapper.convertValue(
                spec.put("mode", mode.name()).put("maxSlowdownPercent", slowdownPercent), PowerPolicySpec.class);
    }
}
