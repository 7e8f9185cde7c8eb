import static org.hamcrest.MatcherAssert.assertThat;
import static org.hamcrest.Matchers.*;
import static org.junit.Assert.*;

import java.math.BigInteger;
import java.nio.file.Files;
import java.util.*;
import java.util.stream.IntStream;
import org.junit.*;
import org.junit.experimental.theories.*;
import org.junit.rules.TemporaryFolder;
import org.junit.runner.*;
import org.junit.runner.notification.*;
import org.junit.runners.*;

/** JUnit 4 runs a suite with rules, parameters, theories, timeouts and tests that fail on purpose. */
@RunWith(Suite.class)
@Suite.SuiteClasses({JUnitSuite.Basics.class, JUnitSuite.Primes.class, JUnitSuite.Laws.class})
public class JUnitSuite {
    @FixMethodOrder(MethodSorters.NAME_ASCENDING)
    public static class Basics {
        @Rule public TemporaryFolder folder = new TemporaryFolder();
        private List<String> words;

        @Before public void fill() { words = new ArrayList<>(List.of("pear", "fig", "apple")); }
        @Test public void sorts() { words.sort(null); assertThat(words, contains("apple", "fig", "pear")); }
        @Test(expected = IndexOutOfBoundsException.class) public void throwsAsExpected() { words.get(3); }
        @Test public void failsToMatch() { assertThat(words, everyItem(startsWith("p"))); }
        @Test public void failsToCompare() { assertEquals("template", "temperate"); }
        @Test public void failsOnNull() { words = null; words.clear(); }
        @Test(timeout = 200) public void timesOut() throws Exception { Thread.sleep(60_000); }
        @Test public void assumes() { Assume.assumeTrue(words.isEmpty()); }
        @Ignore @Test public void ignored() { fail(); }
        @Test public void writes() throws Exception {
            assertEquals(words, Files.readAllLines(Files.write(folder.newFile().toPath(), words)));
        }
    }

    @RunWith(Parameterized.class)
    public static class Primes {
        @Parameterized.Parameter public int exponent;

        @Parameterized.Parameters(name = "2^{0}-1")
        public static Object[] exponents() { return IntStream.range(2, 130).boxed().toArray(); }

        @Test public void lucasLehmerAgreesWithMillerRabin() {
            BigInteger mersenne = BigInteger.TWO.pow(exponent).subtract(BigInteger.ONE), s = BigInteger.valueOf(4);
            for (int i = 2; i < exponent; i++) s = s.pow(2).subtract(BigInteger.TWO).mod(mersenne);
            assertEquals(mersenne.isProbablePrime(40), exponent == 2 || s.signum() == 0);
        }
    }

    @RunWith(Theories.class)
    public static class Laws {
        @DataPoints public static int[] values = {0, 1, -1, 7, 1000, Integer.MAX_VALUE, Integer.MIN_VALUE};

        @Theory public void divisionLeavesItsRemainder(int a, int b) {
            Assume.assumeTrue(b != 0);
            assertEquals(a, a / b * b + a % b);
        }
    }

    public static void main(String[] args) {
        JUnitCore core = new JUnitCore();
        core.addListener(new RunListener() {
            @Override public void testFinished(Description test) { System.out.println(test); }
            @Override public void testFailure(Failure failure) { System.out.println(failure.getException()); }
        });
        Result result = core.run(JUnitSuite.class);
        System.out.printf("%d run, %d failed, %d ignored%n",
                result.getRunCount(), result.getFailureCount(), result.getIgnoreCount());
    }
}
