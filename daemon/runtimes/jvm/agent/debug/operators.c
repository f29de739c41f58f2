#include "evaluate.h"

/* The JVM has the maths library, but whoever embeds it may not share that. */
double fmod(double, double) __attribute__((weak, visibility("default")));

static value truth(bool is_true) {
    return (value){'Z', .integer = is_true};
}

static char promote(char one, char other) {
    for (const char *type = "DFJ"; *type; type++)
        if (one == *type || other == *type)
            return *type;
    return 'I';
}

bool apply_unary(task *self, char sign, value operand, value *result) {
    operand = unbox(self, operand);
    if (sign == '!' ? operand.type != 'Z'
                    : !is_number(operand) || (sign == '~' && is_real(operand)))
        return task_fail(self, "%c does not apply to a value of that type", sign);
    if (sign == '!')
        operand.integer = !operand.integer;
    else if (sign == '~')
        operand.integer = ~operand.integer;
    else if (sign == '-' && is_real(operand))
        operand.real = -operand.real;
    else if (sign == '-')
        operand.integer = (jlong)(0 - (uint64_t)operand.integer);
    *result = operand.type == 'Z' ? operand : cast_number(operand, promote(operand.type, 'I'));
    return true;
}

static bool is_comparison(const char *sign) {
    return strchr("<>=!", sign[0]) && (!sign[1] || sign[1] == '=');
}

static value compare(const char *sign, value left, value right) {
    bool is_less = is_real(left) ? left.real < right.real : left.integer < right.integer;
    bool is_more = is_real(left) ? left.real > right.real : left.integer > right.integer;
    bool is_same = is_real(left) ? left.real == right.real : left.integer == right.integer;
    return truth(sign[0] == '!' ? !is_same
                                : (sign[0] == '<' && is_less) || (sign[0] == '>' && is_more) ||
                                      (sign[1] == '=' && is_same));
}

static double calculate_real(char sign, double left, double right) {
    return sign == '+'   ? left + right
           : sign == '-' ? left - right
           : sign == '*' ? left * right
           : sign == '/' ? left / right
           : fmod        ? fmod(left, right)
                         : __builtin_nan("");
}

static uint64_t calculate_integer(char sign, uint64_t left, uint64_t right) {
    switch (sign) {
    case '+':
        return left + right;
    case '-':
        return left - right;
    case '*':
        return left * right;
    case '&':
        return left & right;
    case '|':
        return left | right;
    case '^':
        return left ^ right;
    case '/': /* the least long over -1 would trap */
        return right == UINT64_MAX ? 0 - left : (uint64_t)((jlong)left / (jlong)right);
    default:
        return right == UINT64_MAX ? 0 : (uint64_t)((jlong)left % (jlong)right);
    }
}

static value shift(const char *sign, value left, jlong distance) {
    char type = promote(left.type, 'I');
    uint64_t bits = type == 'J' ? (uint64_t)left.integer : (uint32_t)left.integer;
    distance &= type == 'J' ? 63 : 31;
    left.integer = sign[0] == '<' ? (jlong)(bits << distance)
                   : sign[2]      ? (jlong)(bits >> distance)
                                  : left.integer >> distance;
    return cast_number(left, type);
}

static bool apply_to_numbers(task *self, const char *sign, value left, value right, value *result) {
    char type = promote(left.type, right.type);
    value one = cast_number(left, type), other = cast_number(right, type);
    if (is_comparison(sign))
        *result = compare(sign, one, other);
    else if (is_real(one) && strchr("+-*/%", *sign))
        *result =
            cast_number((value){'D', .real = calculate_real(*sign, one.real, other.real)}, type);
    else if (is_real(one))
        return task_fail(self, "%s applies only to whole numbers", sign);
    else if (sign[1])
        *result = shift(sign, left, right.integer);
    else if (strchr("/%", *sign) && !other.integer)
        return task_fail(self, "division by zero");
    else
        *result = cast_number(
            (value){'J', .integer = (jlong)calculate_integer(*sign, one.integer, other.integer)},
            type);
    return true;
}

static bool concatenate(task *self, value left, value right, value *result) {
    jstring start = string_of(self, left);
    value end = reference(string_of(self, right));
    return task_check(self) &&
           make_call(self, &(call){known.string, start, "concat", &end, 1}, result);
}

bool apply_binary(task *self, const char *sign, value left, value right, value *result) {
    bool is_equality = *sign == '=' || *sign == '!';
    if (*sign == '+' &&
        (is_instance(self, left, known.string) || is_instance(self, right, known.string)))
        return concatenate(self, left, right, result);
    if (is_equality && left.type == 'L' && right.type == 'L') {
        *result = truth(JNI(self, IsSameObject, left.object, right.object) == (*sign == '='));
        return true;
    }
    left = unbox(self, left);
    right = unbox(self, right);
    if (is_number(left) && is_number(right))
        return apply_to_numbers(self, sign, left, right, result);
    if (left.type != 'Z' || right.type != 'Z' || !strchr("=!&|^", *sign))
        return task_fail(self, "%s does not apply to values of those types", sign);
    *result = is_equality ? compare(sign, left, right)
                          : truth(calculate_integer(*sign, left.integer, right.integer));
    return true;
}
