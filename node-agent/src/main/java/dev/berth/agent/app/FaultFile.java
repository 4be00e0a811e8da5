package dev.berth.agent.app;

import com.fasterxml.jackson.databind.ObjectMapper;
import dev.berth.agent.gpu.health.FaultStore;
import dev.berth.agent.host.AtomicFiles;
import dev.berth.api.GpuFault;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.Map;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Stores the faults in the agent's folder. The GpuNode has them too, so a failure here is only logged. */
final class FaultFile implements FaultStore {
    private static final Logger LOG = LoggerFactory.getLogger(FaultFile.class);
    private static final ObjectMapper JSON = new ObjectMapper();

    record Content(String bootId, Map<String, GpuFault> faults) {}

    private final Path file;
    private final String bootId;
    private Map<String, GpuFault> saved = Map.of();

    FaultFile(Path stateDir, String bootId) {

        this.file = stateDir.resolve("gpu-faults.json");
        this.bootId = bootId;
    }

    @Override
    public Map<String, GpuFault> load() {
        try {
            Content content = JSON.readValue(Files.readAllBytes(file), Content.class);
            saved = bootId.equals(content.bootId()) ? content.faults() : Map.of();
        } catch (NoSuchFileException _) {
            saved = Map.of();
        } catch (IOException e) {
            LOG.warn("Cannot read {}, so only the faults in the GpuNode are known: {}", file, e.toString());
        }
        return saved;
    }

    @Override
    public void save(Map<String, GpuFault> faults) {
        if (faults.equals(saved)) {
            return;
        }
        try {
            AtomicFiles.write(file, JSON.writeValueAsBytes(new Content(bootId, faults)));
            saved = faults;
        } catch (IOException e) {
            LOG.warn("Cannot store the GPUs' faults in {}, and will try again: {}", file, e.toString());
        }
    }
}
