import java.lang.ref.WeakReference;
import java.util.ArrayDeque;
import java.util.BitSet;
import java.util.Random;
import java.util.concurrent.atomic.AtomicReferenceFieldUpdater;

/**
 * Rewires a random object graph through each kind of store, and compares it with a model of ids in int arrays.
 * The arguments are the seed and the number of steps.
 */
public class GraphMutation {
    static final int ROOT_COUNT = 4096, LINK_COUNT = 4;
    static final AtomicReferenceFieldUpdater<Node, Node> NEXT =
            AtomicReferenceFieldUpdater.newUpdater(Node.class, Node.class, "next");

    static final class Node {
        final int id;
        volatile Node next;
        Node[] links = new Node[LINK_COUNT];
        long[] payload;

        Node(int id, int payloadLength) {
            this.id = id;
            payload = new long[payloadLength];
            payload[payloadLength - 1] = id;
        }
    }

    static Random random;
    static Node[] roots = new Node[ROOT_COUNT];
    static WeakReference<?>[] weakNodes = new WeakReference<?>[ROOT_COUNT];
    static Node[] revivedNodes = new Node[ROOT_COUNT]; // outside the model, since the collector decides what is here
    static int[] rootIds = new int[ROOT_COUNT], weakIds = new int[ROOT_COUNT], nextIds, linkIds;
    static int nodeCount;
    static Object garbage;

    static Node createNode() {
        return new Node(++nodeCount, 1 + random.nextInt(24));
    }

    static int getId(Node node) {
        return node == null ? 0 : node.id;
    }

    static Node check(Node node, int expectedId) {
        if (getId(node) != expectedId || node != null && node.payload[node.payload.length - 1] != expectedId) {
            throw new AssertionError("expected node " + expectedId + ", found " + getId(node));
        }
        return node;
    }

    static Node getLink(Node node, int index) {
        if (index == LINK_COUNT) return check(node.next, nextIds[node.id]);
        return check(node.links[index], linkIds[node.id * LINK_COUNT + index]);
    }

    static void setLink(Node node, int index, Node target) {
        if (index < LINK_COUNT) {
            node.links[index] = target;
            linkIds[node.id * LINK_COUNT + index] = getId(target);
            return;
        }
        switch (random.nextInt(3)) {
            case 0 -> node.next = target;
            case 1 -> NEXT.set(node, target);
            default -> NEXT.compareAndSet(node, node.next, target);
        }
        nextIds[node.id] = getId(target);
    }

    /** Returns the end of a short random walk from a root. */
    static Node pickNode() {
        int index = random.nextInt(ROOT_COUNT);
        Node node = check(roots[index], rootIds[index]);
        for (int length = random.nextInt(5); length > 0; length--) {
            Node target = getLink(node, random.nextInt(LINK_COUNT + 1));
            if (target != null) node = target;
        }
        return node;
    }

    static void mutate() {
        Node node = pickNode();
        int link = random.nextInt(LINK_COUNT + 1), index = random.nextInt(ROOT_COUNT);
        switch (random.nextInt(12)) {
            case 0, 1, 2 -> setLink(node, link, createNode());
            case 3 -> setLink(node, link, pickNode());
            case 4, 5 -> { // hide a subgraph behind a new node
                Node wrapper = createNode();
                setLink(wrapper, LINK_COUNT, getLink(node, link));
                setLink(node, link, null);
                setLink(pickNode(), random.nextInt(LINK_COUNT + 1), wrapper);
            }
            case 6 -> { // the same for a range
                Node wrapper = createNode(), source = pickNode();
                wrapper.links = node.links.clone();
                System.arraycopy(linkIds, node.id * LINK_COUNT, linkIds, wrapper.id * LINK_COUNT, LINK_COUNT);
                System.arraycopy(source.links, 1, node.links, 0, LINK_COUNT - 1);
                System.arraycopy(linkIds, source.id * LINK_COUNT + 1, linkIds, node.id * LINK_COUNT, LINK_COUNT - 1);
                setLink(source, LINK_COUNT, wrapper);
            }
            case 7 -> rootIds[index] = (roots[index] = random.nextBoolean() ? node : createNode()).id;
            case 8 -> {
                weakNodes[index] = new WeakReference<>(node);
                weakIds[index] = node.id;
            }
            case 9 -> {
                Node referent = weakNodes[index] == null ? null : (Node) weakNodes[index].get();
                Node holder = new Node(0, 1), previous = revivedNodes[index];
                if (referent != null) holder.next = check(referent, weakIds[index]);
                if (previous != null && previous.next != null) check(previous.next, previous.next.id);
                revivedNodes[index] = holder;
            }
            case 10 -> {
                if (random.nextInt(500) == 0) garbage = random.nextBoolean() ? new byte[700_000] : new Node[200_000];
                if (garbage instanceof Node[] nodes) nodes[random.nextInt(nodes.length)] = node;
            }
            default -> {
                synchronized (node) { // so that a locked object is copied
                    node.payload = node.payload.clone();
                }
            }
        }
    }

    /** Checks every reachable node, and returns a checksum of their ids. */
    static long checkGraph() {
        BitSet visited = new BitSet();
        ArrayDeque<Node> pending = new ArrayDeque<>();
        for (int index = 0; index < ROOT_COUNT; index++) pending.add(check(roots[index], rootIds[index]));
        long checksum = 0;
        while (!pending.isEmpty()) {
            Node node = pending.poll();
            if (visited.get(node.id)) continue;
            visited.set(node.id);
            checksum = checksum * 31 + node.id;
            for (int link = 0; link <= LINK_COUNT; link++) {
                if (getLink(node, link) != null) pending.add(getLink(node, link));
            }
        }
        return checksum;
    }

    public static void main(String[] args) {
        random = new Random(args.length > 0 ? Long.parseLong(args[0]) : 1);
        int stepCount = args.length > 1 ? Integer.parseInt(args[1]) : 20_000;
        nextIds = new int[ROOT_COUNT + stepCount + 1];
        linkIds = new int[nextIds.length * LINK_COUNT];
        for (int index = 0; index < ROOT_COUNT; index++) rootIds[index] = (roots[index] = createNode()).id;
        for (int step = 1; step <= stepCount; step++) {
            mutate();
            if (step % (stepCount / 2) == 0) System.out.println(checkGraph());
        }
    }
}
