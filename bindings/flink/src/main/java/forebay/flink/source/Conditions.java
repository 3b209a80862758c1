package forebay.flink.source;

import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.AND;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.EQUALS;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.GREATER_THAN;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.GREATER_THAN_OR_EQUAL;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.IS_NOT_NULL;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.IS_NULL;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.LESS_THAN;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.LESS_THAN_OR_EQUAL;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.LIKE;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.NOT;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.NOT_EQUALS;
import static org.apache.flink.table.functions.BuiltInFunctionDefinitions.OR;

import forebay.Filter;
import forebay.Filter.Op;
import java.math.BigDecimal;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.flink.table.expressions.CallExpression;
import org.apache.flink.table.expressions.FieldReferenceExpression;
import org.apache.flink.table.expressions.ResolvedExpression;
import org.apache.flink.table.expressions.ValueLiteralExpression;
import org.apache.flink.table.functions.FunctionDefinition;
import org.apache.flink.table.types.logical.LogicalType;

/** Turns Flink's conditions into filters, where the two mean exactly the same. */
final class Conditions {
    private static final Map<FunctionDefinition, Op> OPS = Map.of(
            EQUALS,
            Op.EQ,
            NOT_EQUALS,
            Op.NE,
            LESS_THAN,
            Op.LT,
            LESS_THAN_OR_EQUAL,
            Op.LE,
            GREATER_THAN,
            Op.GT,
            GREATER_THAN_OR_EQUAL,
            Op.GE,
            LIKE,
            Op.LIKE);
    private static final Map<Op, Op> MIRRORED =
            Map.of(Op.EQ, Op.EQ, Op.NE, Op.NE, Op.LT, Op.GT, Op.LE, Op.GE, Op.GT, Op.LT, Op.GE, Op.LE);

    /** Those that a filter may test. */
    private final Collection<String> columns;

    Conditions(Collection<String> columns) {
        this.columns = columns;
    }

    /** The class of a type's constants. None for floats, since Flink and Forebay order NaN differently. */
    static Optional<Class<?>> constantClass(LogicalType type) {
        switch (type.getTypeRoot()) {
            case BOOLEAN:
                return Optional.of(Boolean.class);
            case TINYINT:
            case SMALLINT:
            case INTEGER:
            case BIGINT:
            case DECIMAL:
                return Optional.of(BigDecimal.class);
            case CHAR:
            case VARCHAR:
                return Optional.of(String.class);
            case DATE:
                return Optional.of(LocalDate.class);
            case TIMESTAMP_WITHOUT_TIME_ZONE:
                return Optional.of(LocalDateTime.class);
            case TIMESTAMP_WITH_LOCAL_TIME_ZONE:
                return Optional.of(Instant.class);
            default:
                return Optional.empty();
        }
    }

    Optional<Filter> convert(ResolvedExpression condition) {
        if (!(condition instanceof CallExpression)) {
            return column(condition).map(name -> Filter.compare(name, Op.EQ, true));
        }
        FunctionDefinition function = ((CallExpression) condition).getFunctionDefinition();
        List<ResolvedExpression> arguments = condition.getResolvedChildren();
        if (function == AND || function == OR) {
            return joined(function, arguments).map(function == AND ? Filter::and : Filter::or);
        } else if (function == NOT) {
            return convert(arguments.get(0)).map(Filter::not);
        } else if (function == IS_NULL || function == IS_NOT_NULL) {
            return column(arguments.get(0))
                    .map(Filter::isNull)
                    .map(test -> function == IS_NULL ? test : Filter.not(test));
        } else if (!OPS.containsKey(function) || arguments.size() != 2) {
            return Optional.empty();
        }
        Op op = OPS.get(function);
        return compare(arguments.get(0), op, arguments.get(1)).or(() -> Optional.ofNullable(MIRRORED.get(op))
                .flatMap(it -> compare(arguments.get(1), it, arguments.get(0))));
    }

    /** Flattens the chain, which for an IN is as deep as its list is long. */
    private Optional<List<Filter>> joined(FunctionDefinition function, List<ResolvedExpression> arguments) {
        List<Filter> parts = new ArrayList<>();
        for (Deque<ResolvedExpression> left = new ArrayDeque<>(arguments); !left.isEmpty(); ) {
            ResolvedExpression next = left.pop();
            if (next instanceof CallExpression && ((CallExpression) next).getFunctionDefinition() == function) {
                left.addAll(next.getResolvedChildren());
            } else if (convert(next).map(parts::add).isEmpty()) {
                return Optional.empty();
            }
        }
        return Optional.of(parts);
    }

    private Optional<String> column(ResolvedExpression expression) {
        return Optional.of(expression)
                .filter(FieldReferenceExpression.class::isInstance)
                .map(field -> ((FieldReferenceExpression) field).getName())
                .filter(columns::contains);
    }

    private Optional<Filter> compare(ResolvedExpression field, Op op, ResolvedExpression constant) {
        Optional<Class<?>> type = constantClass(field.getOutputDataType().getLogicalType());
        if (!(constant instanceof ValueLiteralExpression)
                || !type.equals(constantClass(constant.getOutputDataType().getLogicalType()))) {
            return Optional.empty();
        }
        return type.flatMap(((ValueLiteralExpression) constant)::getValueAs)
                // The two differ on escapes, and on what one character is.
                .filter(value -> op != Op.LIKE || !value.toString().matches("(?s).*[\\\\_].*"))
                .flatMap(value -> column(field).map(name -> Filter.compare(name, op, value)));
    }
}
