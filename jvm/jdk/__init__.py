"""The code that depends on the JDK's class library: boot, the launcher, natives and release differences."""
