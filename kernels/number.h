// Scalar functions of any Number. `precise` keeps them from contracting with their neighbours.

inline Number op_add(Number a, Number b) {
  precise Number sum = a + DISGUISED(b);
  return sum;
}

inline Number op_sub(Number a, Number b) {
  precise Number difference = a - DISGUISED(b);
  return difference;
}

inline Number op_mul(Number a, Number b) {
  precise Number product = a * b;
  return product;
}

inline Number op_neg(Number a) { return -a; }
inline bool op_eq(Number a, Number b) { return a == b; }
inline bool op_ne(Number a, Number b) { return !(a == b); }
inline Number op_where(int condition, Number a, Number b) { return condition != 0 ? a : b; }
