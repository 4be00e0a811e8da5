package dev.berth.sandbox.e2e;

import java.lang.annotation.ElementType;
import java.lang.annotation.Retention;
import java.lang.annotation.RetentionPolicy;
import java.lang.annotation.Target;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.parallel.Isolated;

/**
 * Marks a test class that kills Berth's programs or races a clock, and so needs the machine to itself. {@code make
 * test-isolated} runs these classes one at a time.
 */
@Isolated
@Tag("isolated")
@Retention(RetentionPolicy.RUNTIME)
@Target(ElementType.TYPE)
@interface IsolatedSuite {}
