package dev.berth.agent.gpu;

import java.util.List;

public record DriverReading(String driverVersion, List<CardReading> cards) {}
