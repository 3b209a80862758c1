package forebay.flink.source;

import java.io.IOException;
import java.io.Serializable;
import org.apache.flink.core.io.SimpleVersionedSerializer;
import org.apache.flink.util.InstantiationUtil;

/** Savepoints hold these bytes, so the classes' names and fields must stay readable. */
final class StateSerializer<T extends Serializable> implements SimpleVersionedSerializer<T> {
    @Override
    public int getVersion() {
        return 1;
    }

    @Override
    public byte[] serialize(T state) throws IOException {
        return InstantiationUtil.serializeObject(state);
    }

    @Override
    public T deserialize(int version, byte[] bytes) throws IOException {
        try {
            return InstantiationUtil.deserializeObject(bytes, getClass().getClassLoader());
        } catch (ClassNotFoundException cause) {
            throw new IOException("the state is not that of this version of Forebay's source", cause);
        }
    }
}
