package dev.berth.sandbox.process;

import dev.berth.sandbox.SandboxException;
import java.lang.foreign.Arena;
import java.lang.foreign.FunctionDescriptor;
import java.lang.foreign.Linker;
import java.lang.foreign.MemorySegment;
import java.lang.foreign.ValueLayout;
import java.lang.invoke.MethodHandle;
import java.util.List;

/** Turns this process into another, so that its PID, signals and exit status are the command's own. */
public final class Execv {
    private Execv() {}

    @SuppressWarnings("restricted")
    public static void become(List<String> command) {
        Linker linker = Linker.nativeLinker();
        MethodHandle execvp = linker.downcallHandle(
                linker.defaultLookup().findOrThrow("execvp"),
                FunctionDescriptor.ofVoid(ValueLayout.ADDRESS, ValueLayout.ADDRESS));
        try (Arena arena = Arena.ofConfined()) {
            MemorySegment argv = arena.allocate(ValueLayout.ADDRESS, command.size() + 1L);
            for (int i = 0; i < command.size(); i++) {
                argv.setAtIndex(ValueLayout.ADDRESS, i, arena.allocateFrom(command.get(i)));
            }
            execvp.invokeExact(argv.getAtIndex(ValueLayout.ADDRESS, 0), argv);
        } catch (Throwable e) {
            throw new SandboxException("could not run " + command.getFirst(), e);
        }
        throw new SandboxException("could not run " + command.getFirst());
    }
}
