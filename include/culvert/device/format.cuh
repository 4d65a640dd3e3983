// snprintf for device code, checked by type. Floats print exactly, digit for digit as in C.
#ifndef CULVERT_DEVICE_FORMAT_CUH
#define CULVERT_DEVICE_FORMAT_CUH

#include <culvert/device/math.cuh>
#include <culvert/device/string.cuh>

namespace cul {
namespace detail {

struct format_argument {
    enum kind_type { signed_integer, unsigned_integer, real, text, pointer } kind;
    int bytes;
    u64 bits;
};

template <class T>
CUL_FN format_argument to_argument(T *value) {
    return {is_same<plain<T>, char> ? format_argument::text : format_argument::pointer, 8,
            reinterpret_cast<u64>(value)};
}

template <class T>
CUL_FN format_argument to_argument(T value) {
    if constexpr (is_float<T>) {
        return {format_argument::real, 8, bit_cast<u64>(f64(value))};
    } else {
        return {is_signed<T> ? format_argument::signed_integer : format_argument::unsigned_integer,
                cul::max(int(sizeof(T)), 4), u64(value)};
    }
}

// The exact decimal digits of a finite double's magnitude: 0.d0 d1 d2 ... times 10^point.
class decimal {
    static constexpr u32 base = 1000000000;
    u32 limbs[87]; // 2^53 * 5^1074 has 767 digits.
    int used = 0;
    int digits = 0;

    __device__ void multiply_add(u32 factor, u64 carry, int from) {
        for (int i = from; i < used || carry != 0; ++i) {
            carry += i < used ? u64(limbs[i]) * factor : 0;
            limbs[i] = u32(carry % base);
            carry /= base;
            used = cul::max(used, i + 1);
        }
        digits = used == 0 ? 0 : 9 * (used - 1);
        for (u32 top = used == 0 ? 0 : limbs[used - 1]; top != 0; top /= 10) {
            ++digits;
        }
    }

  public:
    int point = 1;

    __device__ explicit decimal(u64 bits) {
        const int stored = int(extract_bits(bits, 52, 11));
        const int exponent = cul::max(stored, 1) - 1075;
        multiply_add(1, extract_bits(bits, 0, 52) | u64(stored != 0) << 52, 0);
        for (int left = exponent < 0 ? -exponent : exponent; left > 0; left -= 12) {
            multiply_add(power(exponent < 0 ? 5u : 2u, cul::min(left, 12)), 0, 0);
        }
        point = digits == 0 ? 1 : digits + cul::min(exponent, 0);
    }

    __device__ int operator[](int index) const {
        const int place = digits - 1 - index;
        return index < 0 || place < 0 ? 0 : int(limbs[place / 9] / power(10u, place % 9) % 10);
    }

    // Rounds half to even, so that the first `kept` digits are right.
    __device__ void round(int kept) {
        bool above_half = (*this)[kept] > 5;
        for (int i = kept + 1; i < digits && (*this)[kept] == 5; ++i) {
            above_half |= (*this)[i] != 0;
        }
        if (above_half || ((*this)[kept] == 5 && (*this)[kept - 1] % 2 != 0)) {
            const int place = digits - kept;
            for (; used <= place / 9; ++used) {
                limbs[used] = 0;
            }
            point -= digits;
            multiply_add(1, power(10u, place % 9), place / 9);
            point += digits;
        }
    }
};

class formatter {
    char *buffer;
    u64 size;
    u64 length = 0;
    // The conversion at hand.
    bool left, zeros, alternate, upper;
    char sign;
    int width, precision;

    __device__ void put(char character, int times = 1) {
        for (; times > 0; --times, ++length) {
            if (length + 1 < size) {
                buffer[length] = character;
            }
        }
    }

    // Writes the prefix and `body`, which makes `count` characters, padded to the width.
    template <class Body>
    __device__ void field(const char *prefix, int count, Body body) {
        const int padding = width - count - int(cul::strlen(prefix));
        put(' ', left || zeros ? 0 : padding);
        while (*prefix != '\0') {
            put(*prefix++);
        }
        put('0', zeros && !left ? padding : 0);
        body();
        put(' ', left ? padding : 0);
    }

    __device__ void text(const char *prefix, const char *characters, int count) {
        zeros = false;
        field(prefix, count, [&] {
            for (int i = 0; i < count; ++i) {
                put(characters[i]);
            }
        });
    }

    __device__ void integer(const char *prefix, u64 value, u32 radix) {
        char digits[22];
        int count = 0;
        for (; value != 0; value /= radix) {
            digits[count++] = (upper ? "0123456789ABCDEF" : "0123456789abcdef")[value % radix];
        }
        const int shown =
            cul::max(precision < 0 ? 1 : precision, count + (alternate && radix == 8));
        zeros &= precision < 0;
        field(prefix, shown, [&] {
            put('0', shown - count);
            for (int i = count - 1; i >= 0; --i) {
                put(digits[i]);
            }
        });
    }

    __device__ void real(u64 bits, char style) {
        const char prefix[] = {i64(bits) < 0 ? '-' : sign, '\0'};
        if (extract_bits(bits, 52, 11) == 0x7ff) {
            text(prefix, (bits << 12 != 0 ? "nanNAN" : "infINF") + 3 * upper, 3);
            return;
        }
        decimal number(bits);
        int places = precision < 0 ? 6 : precision;
        const int significant = style == 'g' ? cul::max(places, 1) : places + 1;
        number.round(style == 'f' ? number.point + places : significant);
        const int exponent = number.point - 1;
        const bool scientific =
            style == 'e' || (style == 'g' && (exponent < -4 || exponent >= significant));
        const int point = scientific ? 1 : number.point;
        if (style == 'g') {
            places = significant - point;
            while (!alternate && places > 0 && number[point + places - 1] == 0) {
                --places;
            }
        }
        const bool dot = places > 0 || alternate;
        const int magnitude = exponent < 0 ? -exponent : exponent;
        const int suffix = !scientific ? 0 : magnitude < 100 ? 4 : 5;
        field(prefix, cul::max(point, 1) + dot + places + suffix, [&] {
            for (int i = cul::min(point - 1, 0); i < point + places; ++i) {
                put(char('0' + number[i]));
                put('.', dot && i == point - 1);
            }
            if (scientific) {
                put(upper ? 'E' : 'e');
                put(exponent < 0 ? '-' : '+');
                put(char('0' + magnitude / 100), magnitude >= 100);
                put(char('0' + magnitude / 10 % 10));
                put(char('0' + magnitude % 10));
            }
        });
    }

    // False where the argument does not suit the conversion.
    __device__ bool convert(char conversion, const format_argument &argument) {
        const bool whole = argument.kind <= format_argument::unsigned_integer;
        const char style = char(conversion | 0x20);
        upper = conversion != style;
        if (whole && (conversion == 'd' || conversion == 'i')) {
            const bool negative =
                argument.kind == format_argument::signed_integer && i64(argument.bits) < 0;
            const char prefix[] = {negative ? '-' : sign, '\0'};
            integer(prefix, negative ? -argument.bits : argument.bits, 10);
        } else if (whole && (conversion == 'u' || conversion == 'o' || style == 'x')) {
            const u64 value = argument.bits & low_bits<u64>(8 * argument.bytes);
            const char *prefix = style != 'x' || !alternate || value == 0 ? ""
                                 : upper                                  ? "0X"
                                                                          : "0x";
            integer(prefix, value, style == 'x' ? 16 : conversion == 'o' ? 8 : 10);
        } else if (whole && conversion == 'c') {
            const char character = char(argument.bits);
            text("", &character, 1);
        } else if (argument.kind == format_argument::real && style >= 'e' && style <= 'g') {
            real(argument.bits, style);
        } else if (argument.kind == format_argument::text && conversion == 's') {
            const char *characters =
                argument.bits == 0 ? "(null)" : reinterpret_cast<const char *>(argument.bits);
            text("", characters, int(cul::strnlen(characters, u32(precision))));
        } else if (argument.kind >= format_argument::text && conversion == 'p') {
            integer("0x", argument.bits, 16);
        } else {
            return false;
        }
        return true;
    }

    __device__ static int number(const char *&at) {
        int value = 0;
        for (; *at >= '0' && *at <= '9'; ++at) {
            value = cul::min(value * 10 + (*at - '0'), 1 << 20);
        }
        return value;
    }

    // Reads flags, width, precision and length, and stops at the conversion's letter.
    __device__ void parse(const char *&at) {
        left = zeros = alternate = false;
        sign = '\0';
        for (; *at != '\0' && cul::strchr("-0#+ ", *at) != nullptr; ++at) {
            left |= *at == '-';
            zeros |= *at == '0';
            alternate |= *at == '#';
            sign = *at == '+' || (*at == ' ' && sign == '\0') ? *at : sign;
        }
        width = number(at);
        precision = *at == '.' ? number(++at) : -1;
        while (*at != '\0' && cul::strchr("hljzt", *at) != nullptr) {
            ++at;
        }
    }

  public:
    __device__ formatter(char *target, u64 bytes) : buffer(target), size(bytes) {}

    __device__ __noinline__ u64 run(const char *at, const format_argument *arguments, int count) {
        for (int next = 0; *at != '\0'; at += *at != '\0') {
            const bool percent = *at == '%';
            at += percent;
            if (!percent || *at == '%') {
                put(*at);
                continue;
            }
            parse(at);
            if (next >= count || !convert(*at, arguments[next])) {
                put('%');
                put('!');
            }
            ++next;
        }
        if (size > 0) {
            buffer[cul::min(length, size - 1)] = '\0';
        }
        return length;
    }
};

} // namespace detail

/** Writes at most `size` bytes, the terminator included, and returns the length of the whole text.
 *
 *  Knows %d %i %u %o %x %X %c %s %p %f %e %g %F %E %G and %%, with flags, width and precision, but
 *  not `*`. The size of an integer comes from its type. A conversion whose argument is missing or
 *  of another kind prints "%!". */
template <class... Arguments>
CUL_FN u64 format(char *buffer, u64 size, const char *pattern, Arguments... arguments) {
    const detail::format_argument list[] = {detail::to_argument(arguments)..., {}};
    return detail::formatter(buffer, size).run(pattern, list, sizeof...(Arguments));
}

} // namespace cul

#endif
