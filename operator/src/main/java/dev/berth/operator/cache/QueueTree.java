package dev.berth.operator.cache;

import static java.util.Objects.requireNonNull;

import dev.berth.operator.placement.filter.Selector;
import dev.berth.operator.placement.share.QueueConfig;
import dev.berth.request.Text;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * Joins the GpuQueues into a tree, and puts each namespace into one leaf. The webhook refuses what has a problem here. If
 * such a queue is stored all the same, it stays in force as far as it can: a queue with a bad parent stands at the top,
 * and a namespace stays in the older queue.
 */
public final class QueueTree {
    static final int MAX_QUEUES = 1000;
    private static final int MAX_DEPTH = 8;

    /** The names appear in the Ready condition. */
    public enum Reason {
        InvalidSpec,
        ParentMissing,
        ParentCycle,
        TooDeep,
        ParentHasNamespaces,
        NamespaceConflict
    }

    public record Problem(Reason reason, String message) {}

    private final Map<String, QueueRecord> records = new LinkedHashMap<>();
    private final Map<String, QueueSpecReader.Values> values = new HashMap<>();
    private final Map<String, QueueConfig> configs = new TreeMap<>();
    private final Map<String, Problem> problems = new HashMap<>();
    private final Map<String, String> queueByNamespace = new TreeMap<>();

    private QueueTree() {}

    /** The older queue comes first, and wins a namespace that two of them claim. */
    public static QueueTree of(List<QueueRecord> oldestFirst, Collection<NamespaceRecord> namespaces) {
        QueueTree tree = new QueueTree();
        oldestFirst.forEach(tree::read);
        oldestFirst.forEach(tree::link);
        oldestFirst.forEach(queue -> tree.assignNamespaces(queue, namespaces));
        return tree;
    }

    public List<QueueConfig> configs() {
        return List.copyOf(configs.values());
    }

    public Optional<Problem> problemOf(String queue) {
        return Optional.ofNullable(problems.get(queue));
    }

    public Optional<String> queueOf(String namespace) {
        return Optional.ofNullable(queueByNamespace.get(namespace));
    }

    /** It includes the listed namespaces that do not exist yet. */
    public Map<String, String> queueByNamespace() {
        return Collections.unmodifiableMap(queueByNamespace);
    }

    /** The idle time-out of the namespace's queue, or else of its nearest ancestor that has one. */
    public Optional<Duration> idleTimeoutOf(String namespace) {
        for (Optional<String> name = queueOf(namespace);
                name.isPresent();
                name = requireNonNull(configs.get(name.get())).parent()) {
            Optional<Duration> timeout = valuesOf(name.get()).idleTimeout();
            if (timeout.isPresent()) {
                return timeout;
            }
        }
        return Optional.empty();
    }

    private void read(QueueRecord queue) {
        QueueSpecReader.Values read = QueueSpecReader.read(queue);
        records.put(queue.name(), queue);
        values.put(queue.name(), read);
        if (!read.problems().isEmpty()) {
            note(queue, Reason.InvalidSpec, String.join("; ", read.problems()));
        } else if (records.size() > MAX_QUEUES) {
            note(queue, Reason.InvalidSpec, "a cluster has at most " + MAX_QUEUES + " GpuQueues");
        }
    }

    private void link(QueueRecord queue) {
        QueueConfig config = valuesOf(queue.name()).config();
        Optional<Problem> problem = config.parent().flatMap(parent -> problemWithParent(queue.name(), parent));
        problem.ifPresent(each -> problems.putIfAbsent(queue.name(), each));
        configs.put(queue.name(), problem.isPresent() ? config.withoutParent() : config);
    }

    private Optional<Problem> problemWithParent(String name, String parent) {
        List<String> chain = new ArrayList<>(List.of(name));
        for (Optional<String> next = Optional.of(parent);
                next.filter(values::containsKey).isPresent();
                next = valuesOf(next.get()).config().parent()) {
            chain.add(next.get());
            if (next.get().equals(name)) {
                return Optional.of(new Problem(
                        Reason.ParentCycle,
                        "spec.parent: the queues would form the cycle " + String.join(" > ", chain)));
            }
            if (chain.size() > MAX_DEPTH) {
                return Optional.of(new Problem(
                        Reason.TooDeep, "spec.parent: a tree of GpuQueues has at most " + MAX_DEPTH + " levels"));
            }
        }
        QueueRecord found = records.get(parent);
        if (found == null) {
            return Optional.of(new Problem(
                    Reason.ParentMissing,
                    "spec.parent: there is no GpuQueue " + Text.quote(parent) + "; create the parent first"));
        }
        return found.spec().namespaces().isEmpty() && found.spec().namespaceSelector() == null
                ? Optional.empty()
                : Optional.of(new Problem(
                        Reason.ParentHasNamespaces,
                        "the GpuQueue " + parent + " cannot have both namespaces and the child " + name
                                + "; move its namespaces to a child"));
    }

    private void assignNamespaces(QueueRecord queue, Collection<NamespaceRecord> namespaces) {
        Set<String> own = new TreeSet<>(queue.spec().namespaces());
        if (queue.spec().namespaceSelector() != null) {
            Selector selector = valuesOf(queue.name()).selector();
            namespaces.stream().filter(each -> selector.matches(each.labels())).forEach(each -> own.add(each.name()));
        }
        for (String namespace : own) {
            String other = queueByNamespace.putIfAbsent(namespace, queue.name());
            if (other != null) {
                note(
                        queue,
                        Reason.NamespaceConflict,
                        "the namespace " + Text.quote(namespace) + " is in the GpuQueue " + other
                                + " already, and can be in only one");
            }
        }
    }

    private QueueSpecReader.Values valuesOf(String name) {
        return requireNonNull(values.get(name));
    }

    private void note(QueueRecord queue, Reason reason, String message) {
        problems.putIfAbsent(queue.name(), new Problem(reason, message));
    }
}
