import java.lang.ref.WeakReference;

/**
 * Three correct programs, each of which loses an object if the collector lacks one of its barriers. The argument is
 * "store", "overwrite" or "referent"; without one, all three run. See docs/collectors.md for the options.
 */
public class LostObject {
    static final int COUNT = 8000;
    static byte[] garbage;

    static class Item {
        final int id;

        Item(int id) {
            this.id = id;
        }
    }

    static class Box {
        Item item;

        Box(Item item) {
            this.item = item;
        }
    }

    /** Only an old object refers to a young one. */
    static int store() {
        Box box = new Box(null);
        System.gc(); // the box is now old
        box.item = new Item(42);
        for (int i = 0; i < COUNT; i++) garbage = new byte[1000];
        return box.item.id;
    }

    /** Each item moves from a box that marking may not have scanned yet to a new box, which it never scans. */
    static int overwrite() {
        Box[] boxes = createBoxes(), newBoxes = new Box[COUNT];
        System.gc();
        for (int i = 0; i < COUNT; i++) {
            newBoxes[i] = new Box(boxes[i].item);
            boxes[i].item = null;
            garbage = new byte[1000];
        }
        return countItems(newBoxes);
    }

    /** Each item is only weakly reachable when marking starts, and strongly reachable when it ends. */
    static int referent() {
        Box[] boxes = createBoxes();
        WeakReference<?>[] references = new WeakReference<?>[COUNT];
        for (int i = 0; i < COUNT; i++) references[i] = new WeakReference<>(boxes[i].item);
        System.gc();
        for (int i = 0; i < COUNT; i++) boxes[i] = null;
        for (int i = 0; i < COUNT; i++) {
            Item item = (Item) references[i].get();
            boxes[i] = new Box(item != null ? item : new Item(i));
            garbage = new byte[1000];
        }
        return countItems(boxes);
    }

    static Box[] createBoxes() {
        Box[] boxes = new Box[COUNT];
        for (int i = 0; i < COUNT; i++) boxes[i] = new Box(new Item(i));
        return boxes;
    }

    /** Allocates until any marking has ended, and counts the boxes that still have the right item. */
    static int countItems(Box[] boxes) {
        for (int i = 0; i < COUNT; i++) garbage = new byte[1000];
        int count = 0;
        for (int i = 0; i < COUNT; i++) if (boxes[i].item.id == i) count++;
        return count;
    }

    public static void main(String[] args) {
        if (args.length == 0 || args[0].equals("store")) System.out.println(store());
        if (args.length == 0 || args[0].equals("overwrite")) System.out.println(overwrite());
        if (args.length == 0 || args[0].equals("referent")) System.out.println(referent());
    }
}
