// Aligned loads and stores of 1 to 16 bytes.

using Address = uint64_t;

struct alignas(16) Words {
  uint x, y, z, w;
  inline uint& operator[](int i) { return i == 0 ? x : i == 1 ? y : i == 2 ? z : w; }
};

struct alignas(8) WordPair {
  uint x, y;
};

// For an index that is not known until the kernel runs, of a vector in shared memory.
inline uint& word_in(Words& vector, int index) { return (&vector.x)[index]; }

inline Words make_words(uint x, uint y, uint z, uint w) { return {x, y, z, w}; }

inline Address advance(Address at, uint bytes) { return at + bytes; }
inline Address align_down(Address at, int bytes) { return at & ~Address(bytes - 1); }
inline uint low_bits(Address at) { return uint(at); }
inline Words words_of_address(Address at) { return {uint(at), uint(at >> 32)}; }
inline Address address_from_words(Words words) { return Address(words.y) << 32 | words.x; }

template <typename Stored>
inline Stored& memory(Address at) {
  return *static_cast<Stored*>(global_pointer(at));
}

inline Words load(Address at, int bytes) {
  if (bytes == 1) return {memory<unsigned char>(at)};
  if (bytes == 2) return {memory<unsigned short>(at)};
  if (bytes == 4) return {memory<uint>(at)};
  if (bytes == 16) return memory<Words>(at);
  WordPair pair = memory<WordPair>(at);
  return {pair.x, pair.y};
}

inline void store(Address at, int bytes, Words stored) {
  if (bytes == 1) memory<unsigned char>(at) = stored.x;
  if (bytes == 2) memory<unsigned short>(at) = stored.x;
  if (bytes == 4) memory<uint>(at) = stored.x;
  if (bytes == 8) store_two(at, stored.x, stored.y);
  if (bytes == 16) store_four(at, stored.x, stored.y, stored.z, stored.w);
}
