/** The Spring Boot starter, which migrates when an application starts. */
@NullMarked
package dev.lockstep.spring;

import org.jspecify.annotations.NullMarked;
