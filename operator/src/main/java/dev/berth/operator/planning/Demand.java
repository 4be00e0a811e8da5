package dev.berth.operator.planning;

import dev.berth.request.GpuModels;
import dev.berth.request.GpuRequest;
import dev.berth.request.Vram;

/** The part of a request that decides which cards will do. */
public record Demand(Vram vram, int gpus, boolean exclusive, GpuModels models) {
    public static Demand of(GpuRequest request) {
        return new Demand(request.vram(), request.gpus(), request.exclusive(), request.models());
    }

    /** The MiB that a grant on this card would be. A whole card means all that other processes have left of it. */
    public long sizeOn(Card card) {
        return sizeOn(card.usableMiB(), card.usableMiB() - card.otherMiB());
    }

    long sizeOn(long usableMiB, long restMiB) {
        if (vram instanceof Vram.WholeCard) {
            return Math.max(1, restMiB);
        }
        return exclusive ? Math.max(restMiB, vram.on(usableMiB)) : vram.on(usableMiB);
    }

    String text() {
        String cards = gpus == 1 ? "a GPU" : gpus + " GPUs of one node";
        String amount =
                vram instanceof Vram.WholeCard ? "all of " : vram.text() + (gpus == 1 ? " on " : " on each of ");
        return amount
                + cards
                + (models.names().isEmpty() ? "" : " (" + String.join(" or ", models.names()) + ")")
                + (exclusive ? ", unshared" : "");
    }
}
