/** Where things are on disk: the install, and a sandbox's own folder. */
@NullMarked
package dev.berth.sandbox.home;

import org.jspecify.annotations.NullMarked;
