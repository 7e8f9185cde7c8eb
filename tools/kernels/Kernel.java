/**
 * A benchmark that times itself, so that the VM's start-up is excluded. To add one, put a subclass with a
 * main method in this directory. Only the fastest round counts, which also excludes the linking in the first.
 */
abstract class Kernel {
    private static final int ROUNDS = 5;

    /** Does the work and returns a checksum of it. One step should be about ten to thirty bytecodes. */
    abstract long run(int steps);

    /** Prints the minimum time of a few rounds in nanoseconds, then the checksum. args[0] is the step count. */
    final void measure(String[] args) {
        int steps = Integer.parseInt(args[0]);
        long minNanos = Long.MAX_VALUE;
        long checksum = 0;
        for (int round = 0; round < ROUNDS; round++) {
            long start = System.nanoTime();
            long result = run(steps);
            minNanos = Math.min(minNanos, System.nanoTime() - start);
            checksum = checksum * 31 + result;
        }
        System.out.println(minNanos);
        System.out.println(checksum);
    }
}
