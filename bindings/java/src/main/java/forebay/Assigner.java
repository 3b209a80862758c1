package forebay;

/** Gives keys their dynamic buckets. Calls on it take turns. */
public final class Assigner extends Handle {
    Assigner(long pointer, Cancel cancel) {
        super(pointer, Native::assignerFree, cancel);
    }

    /** Takes the batch's rows, and gives them back, not copied, with the column {@code _BUCKET} last. */
    public Batch assign(Batch rows) {
        return filled(new Batch(), out -> rows.use(batch -> run(self -> Native.assignerAssign(self, batch, out))));
    }
}
