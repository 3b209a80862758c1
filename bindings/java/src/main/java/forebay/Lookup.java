package forebay;

/** Finds rows by their primary key. Calls on it take turns. */
public final class Lookup extends Handle {
    Lookup(long pointer, Cancel cancel) {
        super(pointer, Native::lookupFree, cancel);
    }

    /**
     * The rows of the keys, whose columns match by name. They come in the keys' order, and end with the int32 column
     * {@code _KEY_INDEX}, their key's place in the batch. An absent key gives none.
     */
    public BatchStream find(Batch keys) {
        return keys.with(
                batch -> call(self -> filled(new BatchStream(cancel), out -> Native.lookupFind(self, batch, out))));
    }
}
