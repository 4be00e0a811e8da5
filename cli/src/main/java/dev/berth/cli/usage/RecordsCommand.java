package dev.berth.cli.usage;

import dev.berth.cli.shell.Subcommand;
import java.util.Optional;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

/** A command that reports on the usage records. */
abstract class RecordsCommand extends Subcommand {
    @Mixin
    private RangeOptions days;

    @Option(
            names = {"-A", "--all-namespaces"},
            description = "Fail if you may not see every namespace. Without -n, all that you may see are shown.")
    private boolean everywhere;

    @Option(
            names = "--reprice",
            description = "Use the present prices, in place of those that were in force on each day.")
    private boolean reprice;

    final UsageRecords read() {
        DateRange range = days.range();
        UsageReader reader = new UsageReader(cluster(), reprice);
        return everywhere
                ? reader.readCluster(range, Optional.empty())
                : reader.read(range, options().namespace());
    }

    final void remarkOnScope(UsageRecords records) {
        if (options().namespace().isEmpty()) {
            records.namespace()
                    .ifPresent(own -> terminal()
                            .remark("You may not read the cluster's records, so this covers only the namespace " + own
                                    + "."));
        }
    }

    static String scopeOf(UsageRecords records) {
        return records.namespace().map(name -> "in the namespace " + name + " ").orElse("") + "for " + records.range()
                + " (UTC)";
    }
}
