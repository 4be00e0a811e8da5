/** Reads CSV files as nvidia-smi and spreadsheets save them. */
@NullMarked
package dev.berth.replay.csv;

import org.jspecify.annotations.NullMarked;
