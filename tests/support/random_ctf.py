"""Makes up CTF traces, with types that no tracer of user space writes. A seed decides all."""

import random
import struct

# The event header is that of LTTng's kernel tracer.
PROLOGUE = """/* CTF 1.8 */
typealias integer { size = 8; } := uint8_t;
typealias integer { size = 32; } := uint32_t;
typealias integer { size = 5; } := uint5_t;
trace { major = 1; minor = 8; byte_order = %s; packet.header := struct { uint32_t magic; }; };
env { %s };
clock { name = tick; freq = %d; offset_s = 1700000000; offset = %d; };
typealias integer { size = 27; map = clock.tick.value; } := short_time;
typealias integer { size = 64; map = clock.tick.value; } := full_time;
stream {
    packet.context := struct {
        full_time timestamp_begin; uint32_t content_size; uint32_t packet_size; %s
    };
    event.header := struct {
        enum : uint5_t { compact = 0 ... 30, extended = 31 } id;
        variant <id> {
            struct { short_time timestamp; } compact;
            struct { uint32_t id; full_time timestamp; } extended;
        } v;
    } align(8);
    event.context := struct { uint8_t _shared; };
};
"""
ENVIRONMENTS = ['', 'hostname = "a\\"b\\x41\\101";', 'procname = "p"; vpid = 7;', 'vpid = -1;']


class Type:
    """A declaration with a gap for the name, and a function that writes a random value."""

    def __init__(self, text, align, write):
        self.text, self.align, self.write = text, align, write


class RandomTrace:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.big = seed % 2 == 1
        self.seed = seed
        self.data = bytearray()
        self.position = 0
        self.names = 0
        self.shared = 0

    def align(self, bits):
        self.position += -self.position % bits

    def put(self, value, bits, align=8, big=None):
        big = self.big if big is None else big
        self.align(align)
        first, last = self.position // 8, (self.position + bits + 7) // 8
        shift = last * 8 - self.position - bits if big else self.position % 8
        order = "big" if big else "little"
        self.data += bytes(last - len(self.data))
        word = int.from_bytes(self.data[first:last], order) | (value % 2**bits) << shift
        self.data[first:last] = word.to_bytes(last - first, order)
        self.position += bits

    def name(self):
        self.names += 1
        return f"{'_' * self.random.randrange(3)}f{self.names}"

    def integer(self):
        pick = self.random.choice
        bits = pick([8, 16, 32, 64, self.random.randint(1, 64)])
        align = pick([1, 8, 32] if bits % 8 else [1, 8, 8, 16, 64])
        # A byte cannot hold bits of both orders.
        big = pick([True, False]) if bits % 8 == 0 and align >= 8 else self.big
        # babeltrace2 prints 0x0 for every value of 61 to 63 bits.
        base = pick(["2", "oct", "10", "decimal", *["16", "x"] * (bits not in (61, 62, 63))])
        return Type(f"integer {{ size = {bits}; align = {align}; signed = {pick('01')}; "
                    f"base = {base}; byte_order = {'be' if big else 'le'}; }} @", align,
                    lambda: self.put(pick([-1, 1]) * self.random.getrandbits(
                        self.random.randint(1, bits)), bits, align, big))

    def real(self):
        bits, exponent, code = self.random.choice([(32, 8, "<f"), (64, 11, "<d")])

        def write():
            near = self.random.randrange(-10**7, 10**7) / 10**self.random.randrange(13)
            value = self.random.choice([near, near, 999999.5, 1e5, -0.0, 1e-4, float("inf")])
            self.put(self.random.choice([int.from_bytes(struct.pack(code, value), "little"),
                                         self.random.getrandbits(bits)]), bits)
        return Type(f"floating_point {{ exp_dig = {exponent}; mant_dig = {bits - exponent}; "
                    "align = 8; } @", 8, write)

    def enum(self):
        return Type('enum : integer { size = 8; signed = 1; } { a = -3 ... 2, "b?\\t" = 0 ... 5, '
                    'a = 2 ... 4, _c, d = 1 } @', 8,
                    lambda: self.put(self.random.randint(-4, 7), 8))

    def characters(self, count):
        """At least one: for an empty text, babeltrace2 2.0.4 prints that of an earlier event."""
        return bytes(self.random.randint(1, 255) for _ in range(self.random.randint(1, count)))

    def put_bytes(self, data):
        for byte in data:
            self.put(byte, 8)

    def string(self):
        return Type("string @", 8, lambda: self.put_bytes(self.characters(9) + b"\0"))

    def text(self):
        return Type("integer { size = 8; encoding = ASCII; } @[6]", 8,
                    lambda: self.put_bytes((self.characters(7) + b"\0junk")[:6]))

    def repeat(self, element, length, count):
        def write():
            self.align(element.align)
            for _ in range(count()):
                element.write()
        return Type(element.text.replace("@", f"@[{length}]"), element.align, write)

    def array(self, depth):
        count = self.random.randint(1, 3)
        return self.repeat(self.any(depth), count, lambda: count)

    def shared_sequence(self, depth):
        return self.repeat(self.any(depth), "stream.event.context._shared", lambda: self.shared)

    def sequence(self, depth):
        name, length = self.name(), [0]

        def write():
            length[0] = self.random.randrange(4)
            self.put(length[0], 8)
        return self.join([Type(f"uint8_t {name}", 8, write),
                          self.repeat(self.any(depth), name, lambda: length[0])])

    def variant(self, depth):
        name, tag = self.name(), [0]
        options = [self.any(depth) for _ in range(3)]
        body = " ".join(f"{o.text.replace('@', f'o{i}')};" for i, o in enumerate(options))

        def write():
            tag[0] = self.random.randrange(4)
            self.put(tag[0], 8)
        return self.join([Type(f"enum : uint8_t {{ o0, o1, o2 = 2 ... 3 }} {name}", 8, write),
                          Type(f"variant <{name}> {{ {body} }} @", 1,
                               lambda: options[min(tag[0], 2)].write()),
                          self.integer()])

    def structure(self, depth):
        return self.join([self.any(depth) for _ in range(self.random.randrange(5))])

    def join(self, members):
        align = max([member.align for member in members], default=1)
        body = " ".join(f"{member.text.replace('@', self.name())};" for member in members)

        def write():
            self.align(align)
            for member in members:
                member.write()
        # babeltrace2 does not take the alignment of arrays into that of their structure.
        return Type(f"struct {{ {body} }} align({align}) @", align, write)

    def any(self, depth):
        if depth and self.random.random() < 0.5:
            return self.random.choice([self.array, self.sequence, self.shared_sequence,
                                       self.variant, self.structure])(depth - 1)
        return self.random.choice([self.integer, self.integer, self.real, self.enum, self.string,
                                   self.text])()

    def event(self, classes, time):
        number = self.random.choice(list(classes))
        step = self.random.getrandbits(self.random.choice([8, 26, 34]))
        if number < 31 and step < 2**27:
            self.put(number, 5)
            self.put(time + step, 27, 1)
        else:
            self.put(31, 5)
            self.put(number, 32)
            self.put(time + step, 64)
        self.shared = self.random.randrange(3)
        self.put(self.shared, 8)
        for scope in classes[number].values():
            scope.write()
        return time + step

    def write(self, folder, count):
        """Writes `metadata`, and `stream` with that many events in one packet."""
        has_cpu = self.seed % 3 > 0
        text = PROLOGUE % ("be" if self.big else "le", ENVIRONMENTS[self.seed % 4],
                           [10**9, 2_400_000_000, 10**6][self.seed % 3],
                           self.random.getrandbits(40), "uint32_t cpu_id;" * has_cpu)
        classes = {}
        for number in [*range(40), 4_000_000_000]:
            # babeltrace2 aborts on a sequence or a variant in an event's own context.
            classes[number] = {key: self.structure(depth)
                               for key, depth, chance in [("context", 0, 0.2), ("fields", 3, 0.9)]
                               if self.random.random() < chance}
            scopes = " ".join(f"{key} := {scope.text.replace('@', '')};"
                              for key, scope in classes[number].items())
            text += f'event {{ name = "made:up{number}"; id = {number}; {scopes} }};\n'
        time = self.random.getrandbits(36)
        self.put(0xc1fc1fc1, 32)
        self.put(time, 64)
        self.put(0, 64)
        if has_cpu:
            self.put(3, 32)
        for _ in range(count):
            time = self.event(classes, time)
        size = self.position // 8 + 9
        self.data += bytes(size - len(self.data))
        struct.pack_into(">II" if self.big else "<II", self.data, 12, self.position, size * 8)
        folder.mkdir()
        (folder / "metadata").write_text(text)
        (folder / "stream").write_bytes(self.data)
