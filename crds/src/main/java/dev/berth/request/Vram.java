package dev.berth.request;

import java.math.BigDecimal;

/** The memory asked of each GPU. */
public sealed interface Vram {
    /** The MiB that this request means on a GPU with so much usable memory. */
    long on(long usableMiB);

    /** Spells the amount for a table or a message. */
    String text();

    static Vram parse(String text) {
        String tidy = Text.tidy(text);
        if (tidy.endsWith("%")) {
            String number = tidy.substring(0, tidy.length() - 1).strip();
            long share = number.matches("\\d{1,3}(\\.\\d{1,4})?")
                    ? new BigDecimal(number).movePointRight(4).longValueExact()
                    : 0;
            if (share == 0 || share > Percent.WHOLE) {
                throw new InvalidValueException(
                        "is not a share of a GPU; write one above 0% and up to 100%, such as 50%");
            }
            return new Percent(share);
        }
        long mib = Sizes.parseMiB(tidy);
        if (mib == 0) {
            throw new InvalidValueException("is zero; write a size such as 4Gi or 8000Mi");
        }
        return new Size(mib);
    }

    record Size(long mib) implements Vram {
        @Override
        public long on(long usableMiB) {
            return mib;
        }

        @Override
        public String text() {
            return Sizes.format(mib);
        }
    }

    record Percent(long millionths) implements Vram {
        public static final long WHOLE = 1_000_000;

        @Override
        public long on(long usableMiB) {
            return Math.max(1, usableMiB * millionths / WHOLE);
        }

        @Override
        public String text() {
            return BigDecimal.valueOf(millionths, 4).stripTrailingZeros().toPlainString() + "%";
        }
    }

    /** Whatever the GPU has left beside processes that are not Berth's, such as a display server. */
    record WholeGpu() implements Vram {
        @Override
        public long on(long usableMiB) {
            return Math.max(1, usableMiB);
        }

        @Override
        public String text() {
            return "whole";
        }
    }
}
