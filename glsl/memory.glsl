// Aligned loads and stores of 1 to 16 bytes, through device addresses.

#define Words uvec4
#define word_in(vector, index) vector[index]

Words make_words(uint x, uint y, uint z, uint w) { return Words(x, y, z, w); }

#if HAS_INT64
#define Address uint64_t
Address advance(Address at, uint bytes) { return at + bytes; }
Address align_down(Address at, int bytes) { return at & ~Address(bytes - 1); }
uint low_bits(Address at) { return uint(at); }
Words words_of_address(Address at) { return Words(unpackUint2x32(at), 0u, 0u); }
Address address_from_words(Words words) { return packUint2x32(words.xy); }
#else
#define Address uvec2
Address advance(Address at, uint bytes) {
  uint carry;
  uint low = uaddCarry(at.x, bytes, carry);
  return Address(low, at.y + carry);
}
Address align_down(Address at, int bytes) { return Address(at.x & ~uint(bytes - 1), at.y); }
uint low_bits(Address at) { return at.x; }
Words words_of_address(Address at) { return Words(at, 0u, 0u); }
Address address_from_words(Words words) { return words.xy; }
#endif

layout(buffer_reference, buffer_reference_align = 4) buffer Memory4 { uint value; };
layout(buffer_reference, buffer_reference_align = 8) buffer Memory8 { uvec2 value; };
layout(buffer_reference, buffer_reference_align = 16) buffer Memory16 { uvec4 value; };

#if HAS_NARROW_STORAGE
layout(buffer_reference, buffer_reference_align = 1) buffer Memory1 { uint8_t value; };
layout(buffer_reference, buffer_reference_align = 2) buffer Memory2 { uint16_t value; };

uint load_narrow(Address at, const int bytes) {
  if (bytes == 1) return uint(Memory1(at).value);
  return uint(Memory2(at).value);
}

void store_narrow(Address at, const int bytes, uint bits) {
  if (bytes == 1) Memory1(at).value = uint8_t(bits);
  if (bytes == 2) Memory2(at).value = uint16_t(bits);
}
#else
uint load_narrow(Address at, const int bytes) {
  return bitfieldExtract(Memory4(align_down(at, 4)).value, int(low_bits(at) % 4u) * 8, bytes * 8);
}

// Other threads own the rest of the word.
void store_narrow(Address at, const int bytes, uint bits) {
  int shift = int(low_bits(at) % 4u) * 8;
  atomicAnd(Memory4(align_down(at, 4)).value, bitfieldInsert(~0u, 0u, shift, bytes * 8));
  atomicOr(Memory4(align_down(at, 4)).value, bitfieldInsert(0u, bits, shift, bytes * 8));
}
#endif

Words load(Address at, const int bytes) {
  if (bytes == 16) return Memory16(at).value;
  if (bytes == 8) return Words(Memory8(at).value, 0u, 0u);
  if (bytes == 4) return Words(Memory4(at).value, 0u, 0u, 0u);
  return Words(load_narrow(at, bytes), 0u, 0u, 0u);
}

void store(Address at, const int bytes, Words stored) {
  if (bytes < 4) store_narrow(at, bytes, stored.x);
  if (bytes == 4) Memory4(at).value = stored.x;
  if (bytes == 8) Memory8(at).value = stored.xy;
  if (bytes == 16) Memory16(at).value = stored;
}
