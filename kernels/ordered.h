// Scalar functions of an integer or real Number.

inline bool op_lt(Number a, Number b) { return a < b; }
inline bool op_gt(Number a, Number b) { return a > b; }
inline bool op_le(Number a, Number b) { return a <= b; }
inline bool op_ge(Number a, Number b) { return a >= b; }
inline Number op_abs(Number a) { return abs(a); }
inline Number op_sgn(Number a) { return Number(int(a > Number(0)) - int(a < Number(0))); }
