import java.io.*;
import java.nio.ByteBuffer;
import java.util.*;
import java.util.concurrent.Callable;
import java.util.zip.*;

/** Inflater, Deflater and the checksums: every buffer form, flush mode and setting, and damaged input. */
public class CompressionEdges {
    static final byte[] WORDS = "the quick brown fox jumps over the lazy dog ".getBytes();
    static final byte[] TEXT = new byte[3000];

    static void show(String label, Callable<?> operation) {
        try {
            System.out.println(label + ": " + operation.call());
        } catch (Exception | InternalError e) {
            System.out.println(label + ": " + e);
        }
    }

    static ByteBuffer allocateBuffer(boolean direct, int size) {
        return (direct ? ByteBuffer.allocateDirect(size + 3) : ByteBuffer.allocate(size + 3)).position(3).slice();
    }

    static byte[] finish(Deflater deflater) {
        byte[] out = new byte[9000];
        int size = 0;
        deflater.finish();
        while (!deflater.finished()) size += deflater.deflate(out, size, 100);
        return Arrays.copyOf(out, size);
    }

    static String formatState(Inflater i) {
        return List.of(i.getBytesRead(), i.getBytesWritten(), i.getRemaining(), i.finished(), i.needsDictionary(), i.getAdler()).toString();
    }

    public static void main(String[] args) throws Exception {
        Random random = new Random(1);
        for (int i = 0; i < TEXT.length; i++) TEXT[i] = WORDS[random.nextInt(9) == 0 ? random.nextInt(40) : i % 44];
        for (int form = 0; form < 8; form++) checkRoundTrip((form & 1) > 0, (form & 2) > 0, form > 3);
        checkDictionaries();
        checkFlushesAndSettings();
        checkDamagedInput(random);
        for (Checksum sum : List.of(new CRC32(), new Adler32(), new CRC32C())) {
            sum.update(-1);
            sum.update(TEXT, 5, 100);
            sum.update(TEXT, 3000, 0);
            sum.update(allocateBuffer(true, 3000).put(TEXT).position(7));
            show(sum.getClass().getSimpleName(), sum::getValue);
        }
    }

    static void checkRoundTrip(boolean directIn, boolean directOut, boolean nowrap) throws Exception {
        try (var deflater = new Deflater(6, nowrap); var inflater = new Inflater(nowrap)) {
            ByteBuffer compressed = allocateBuffer(directOut, 4000), unpacked = allocateBuffer(directIn, 3000);
            show("no input", () -> deflater.deflate(allocateBuffer(directOut, 0)) + " " + inflater.inflate(unpacked));
            deflater.setInput(allocateBuffer(directIn, 3000).put(TEXT).flip());
            deflater.finish();
            deflater.deflate(compressed);
            inflater.setInput(compressed.putInt(0).flip());
            while (!inflater.finished()) inflater.inflate(unpacked.limit(Math.min(3000, unpacked.position() + 700)));
            show("round trip", () -> unpacked.flip().equals(ByteBuffer.wrap(TEXT)) + formatState(inflater) + deflater.getAdler());
            show("after the end", () -> inflater.inflate(new byte[9]) + " " + deflater.deflate(new byte[9]));
        }
    }

    static void checkDictionaries() throws Exception {
        for (boolean nowrap : new boolean[] {false, true}) {
            var deflater = new Deflater(9, nowrap);
            deflater.setDictionary(allocateBuffer(true, 44).put(WORDS).flip());
            deflater.setInput(TEXT);
            var inflater = new Inflater(nowrap);
            inflater.setInput(finish(deflater));
            show("late dictionary", () -> { deflater.setDictionary(WORDS); return "set"; });
            byte[] out = new byte[3000];
            if (!nowrap) {
                show("early dictionary", () -> { inflater.setDictionary(WORDS); return "set"; });
                show("asks", () -> inflater.inflate(out) + formatState(inflater));
                show("wrong dictionary", () -> { inflater.setDictionary(TEXT, 1, 9); return "set"; });
            }
            inflater.setDictionary(WORDS);
            show("with dictionary", () -> inflater.inflate(out) + formatState(inflater) + Arrays.equals(out, TEXT));
            inflater.reset();
            show("reset", () -> formatState(inflater));
            inflater.end();
            show("ended", () -> inflater.inflate(out));
        }
    }

    static void checkFlushesAndSettings() throws Exception {
        for (int level : new int[] {-2, 10, Integer.MIN_VALUE}) show("level " + level, () -> new Deflater(level));
        var deflater = new Deflater();
        var inflater = new Inflater();
        byte[] compressed = new byte[5000], out = new byte[9000];
        for (int step = 0; step < 9; step++) {
            deflater.setLevel(step * 5 % 11 - 1);
            deflater.setStrategy(step % 3);
            deflater.setInput(TEXT, step * 300, 300);
            int flush = new int[] {Deflater.NO_FLUSH, Deflater.SYNC_FLUSH, Deflater.FULL_FLUSH}[step * 2 % 3];
            int size = deflater.deflate(compressed, 0, 1, flush);
            for (int i = 0; i < 2; i++) size += deflater.deflate(compressed, size, 2000, flush);
            inflater.setInput(compressed, 0, size);
            show("step " + step, () -> inflater.inflate(out) + formatState(inflater));
        }
        inflater.setInput(finish(deflater));
        show("last", () -> inflater.inflate(out) + formatState(inflater));
        deflater.reset();
        show("empty", () -> HexFormat.of().formatHex(finish(deflater)));
    }

    static void checkDamagedInput(Random random) throws Exception {
        var bytes = new ByteArrayOutputStream();
        try (var out = new DeflaterOutputStream(bytes)) {
            out.write(TEXT);
        }
        for (int round = 0; round < 40; round++) {
            byte[] damaged = bytes.toByteArray();
            damaged[round < 20 ? round : random.nextInt(damaged.length)] ^= (byte) (1 << random.nextInt(8));
            try (var inflater = new Inflater()) {
                inflater.setInput(damaged);
                show("damaged", () -> inflater.inflate(new byte[4000]));
                show("then", () -> formatState(inflater));
            }
        }
        show("cut short", () -> new InflaterInputStream(new ByteArrayInputStream(bytes.toByteArray(), 0, 99)).readAllBytes());
    }
}
