package dev.berth.sandbox.cli;

import dev.berth.sandbox.cluster.Kubeconfig;
import dev.berth.sandbox.home.Install;
import dev.berth.sandbox.home.SandboxDir;
import dev.berth.sandbox.kubelet.Kubelet;
import dev.berth.sandbox.process.StartGate;
import java.util.concurrent.Callable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;

@Command(name = "kubelet", hidden = true, description = "Stand in for every node's kubelet; 'up' starts this.")
public final class KubeletCommand implements Callable<Integer> {
    @Mixin
    DirOption where;

    @Override
    public Integer call() throws InterruptedException {
        System.setProperty("berth.sandbox.log", "INFO");
        Runtime.getRuntime().addShutdownHook(new Thread(StartGate::close));
        SandboxDir dir = where.dir();
        new Kubelet(Install.current(), dir, Kubeconfig.connect(dir.kubeconfig())).start();
        Thread.currentThread().join();
        return 0;
    }
}
