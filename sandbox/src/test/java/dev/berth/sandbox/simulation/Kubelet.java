package dev.berth.sandbox.simulation;

import com.fasterxml.jackson.databind.node.ArrayNode;
import com.fasterxml.jackson.databind.node.ObjectNode;
import dev.berth.api.Names;
import java.util.HashMap;
import java.util.Map;

/** Runs the pods that are bound to one node: restart policies, the preStop hook, the grace and the pod's status. */
final class Kubelet {
    private static final String ACTOR = "kubelet";
    private static final int LEAST_GRACE = 2 * Timeline.SECOND;

    private final World world;
    private final Timeline time;
    private final Machine machine;
    private final Map<String, Worker> workers = new HashMap<>();

    Kubelet(World world, Machine machine) {
        this.world = world;
        this.time = world.time;
        this.machine = machine;
    }

    void start() {
        world.store.listen(change -> {
            ApiObject pod = change.after();
            if (pod.kind() == Kind.Pod && pod.nodeName().equals(machine.name)) {
                Worker worker = workers.computeIfAbsent(pod.uid(), _ -> new Worker(world.pod(pod)));
                world.whenApiIsUp(time.between(5, 300), worker::sync);
            }
        });
    }

    static void setCondition(ObjectNode object, String type, boolean value) {
        ArrayNode conditions = object.withArray("/status/conditions");
        ObjectNode condition = (ObjectNode) conditions
                .valueStream()
                .filter(each -> each.path("type").asText().equals(type))
                .findFirst()
                .orElseGet(conditions::addObject);
        condition.put("type", type).put("status", value ? "True" : "False");
    }

    /** One pod. Its worker does nothing after the node has failed, because every pod is removed before it returns. */
    private final class Worker {
        private final PodHistory pod;
        private final int boot = machine.boots;
        private boolean stopping;
        private boolean ended;

        Worker(PodHistory pod) {
            this.pod = pod;
        }

        private boolean isAlive() {
            return machine.up && machine.boots == boot;
        }

        void sync() {
            if (!isAlive() || stopping) {
                return;
            }
            if (pod.latest.deleting() || pod.latest.ended()) {
                stop();
            } else if (pod.runs.isEmpty()) {
                startContainer();
            }
        }

        private void startContainer() {
            if (isAlive() && !stopping) {
                new Program(world, machine, pod, this::containerExited).start();
                reportSoon();
            }
        }

        private void containerExited() {
            String policy = pod.latest.spec().path("restartPolicy").asText();
            boolean failed = pod.runs.getLast().exitCode != 0;
            if (!stopping && (policy.equals("Always") || (failed && policy.equals("OnFailure")))) {
                world.count(Occurrence.ContainerRestart);
                time.after(pod.runs.size() == 1 ? time.between(300, 1500) : 10 * Timeline.SECOND, this::startContainer);
            } else {
                time.after(stopping ? 0 : pod.submission().sidecarMillis, this::end);
            }
            reportSoon();
        }

        private void end() {
            ended = true;
            reportSoon();
        }

        private void stop() {
            stopping = true;
            if (!pod.isRunning()) {
                end();
                return;
            }
            long grace =
                    pod.latest.metadata().path("deletionGracePeriodSeconds").asLong() * Timeline.SECOND;
            boolean hooked =
                    !pod.latest.spec().at("/containers/0/lifecycle/preStop").isMissingNode();
            long hookLimit = hooked ? Math.min(grace, pod.submission().graceSeconds * Timeline.SECOND) : 0;
            if (hooked) {
                world.count(Occurrence.PreStopHook);
            }
            awaitHook(time.now() + hookLimit, time.now() + grace);
        }

        private void awaitHook(long hookEnd, long graceEnd) {
            Program program = pod.runs.getLast();
            if (program.isRunning() && !pod.files.containsKey(Names.MAY_STOP_FILE) && time.now() < hookEnd) {
                time.after(200, () -> awaitHook(hookEnd, graceEnd));
            } else {
                program.sigterm();
                time.at(Math.max(graceEnd, time.now() + LEAST_GRACE), program::kill);
            }
        }

        private void reportSoon() {
            world.whenApiIsUp(time.between(20, 1200), () -> {
                if (isAlive()) {
                    world.store.update(ACTOR, pod.latest, this::writeStatus);
                    if (ended && pod.latest.deleting()) {
                        world.store.delete(ACTOR, pod.latest, 0);
                    }
                }
            });
        }

        private void writeStatus(ObjectNode json) {
            ObjectNode status = json.withObjectProperty("status");
            setCondition(json, "Ready", pod.isRunning());
            status.putIfAbsent(
                    "startTime",
                    status.textNode(Timeline.instantAt(time.now() / 1000 * 1000).toString()));
            if (pod.runs.isEmpty()) {
                status.put("phase", ended ? "Failed" : "Pending");
                return;
            }
            Program last = pod.runs.getLast();
            if (!pod.latest.ended()) {
                status.put("phase", !ended ? "Running" : last.exitCode == 0 ? "Succeeded" : "Failed");
            }
            ObjectNode container = status.putArray("containerStatuses").addObject();
            container.put("name", "main").put("restartCount", pod.runs.size() - 1);
            if (last.isRunning()) {
                container.withObject("/state/running");
            } else {
                container
                        .withObject("/state/terminated")
                        .put("exitCode", last.exitCode)
                        .put(
                                "finishedAt",
                                Timeline.instantAt(last.endedAt / 1000 * 1000).toString());
            }
        }
    }
}
