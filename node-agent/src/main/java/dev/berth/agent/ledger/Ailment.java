package dev.berth.agent.ledger;

/**
 * What is wrong with a card.
 *
 * @param reason as the status spells it
 * @param dead work cannot go on there
 */
public record Ailment(String reason, boolean dead) {}
