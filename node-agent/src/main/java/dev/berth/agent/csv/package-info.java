/** Reads CSV files as programs write them and as spreadsheets save them. */
@NullMarked
package dev.berth.agent.csv;

import org.jspecify.annotations.NullMarked;
