// Complex numbers, which only CUDA has.

template <typename Real>
struct Complex {
  Real real, imag;

  Complex() = default;
  inline Complex(Real real, Real imag) : real(real), imag(imag) {}
  template <typename Number>
  inline explicit Complex(Number value) : real(Real(value)), imag(0) {}
  template <typename Other>
  inline explicit Complex(Complex<Other> value) : real(Real(value.real)), imag(Real(value.imag)) {}

  inline explicit operator bool() const { return real != 0 || imag != 0; }
  inline explicit operator int() const { return int(real); }
  inline explicit operator int64_t() const { return int64_t(real); }
  inline explicit operator float() const { return float(real); }
  inline explicit operator double() const { return double(real); }

  inline bool operator==(Complex b) const { return real == b.real && imag == b.imag; }
  inline Complex operator-() const { return {-real, -imag}; }
  inline Complex operator+(Complex b) const { return {real + b.real, imag + b.imag}; }
  inline Complex operator-(Complex b) const { return {real - b.real, imag - b.imag}; }
  inline Complex operator*(Complex b) const {
    return {real * b.real - imag * b.imag, real * b.imag + imag * b.real};
  }
};

inline Complex<float> decode_complex64(Words stored) {
  return {float_from_bits(stored.x), float_from_bits(stored.y)};
}

inline Complex<double> decode_complex128(Words stored) {
  return {double_from_words(stored.x, stored.y), double_from_words(stored.z, stored.w)};
}

inline Words encode_complex64(Complex<float> value) {
  return {bits_of(value.real), bits_of(value.imag)};
}

inline Words encode_complex128(Complex<double> value) {
  Words real = words_of(value.real), imag = words_of(value.imag);
  return {real.x, real.y, imag.x, imag.y};
}

template <typename Real>
inline Complex<Real> op_conj(Complex<Real> a) {
  return {a.real, -a.imag};
}

template <typename Real>
inline Complex<Real> op_multiply_add(Complex<Real> a, Complex<Real> b, Complex<Real> c) {
  return a * b + c;
}

template <typename Real>
inline Real op_abs(Complex<Real> a) {
  return hypot(a.real, a.imag);
}

template <typename Real>
inline Complex<Real> op_sgn(Complex<Real> a) {
  Real modulus = op_abs(a);
  return modulus == 0 ? Complex<Real>(0) : Complex<Real>(a.real / modulus, a.imag / modulus);
}

// Smith's method: dividing through by the larger part keeps the squares from overflowing.
template <typename Real>
inline Complex<Real> op_div(Complex<Real> a, Complex<Real> b) {
  if (!bool(b)) return {a.real / abs(b.real), a.imag / abs(b.imag)};
  if (abs(b.real) < abs(b.imag)) {
    a = {a.imag, -a.real};
    b = {b.imag, -b.real};
  }
  Real ratio = b.imag / b.real;
  Real scale = 1 / (b.real + b.imag * ratio);
  return {(a.real + a.imag * ratio) * scale, (a.imag - a.real * ratio) * scale};
}

template <typename Real>
inline Complex<Real> op_reciprocal(Complex<Real> a) {
  bool has_nan = isnan(a.real) || isnan(a.imag);
  if (!has_nan && isinf(a.real) != isinf(a.imag)) return Complex<Real>(0);
  return op_div(Complex<Real>(1), a);
}

template <typename Real>
inline Complex<Real> op_sqrt(Complex<Real> a) {
  if (!bool(a)) return {0, a.imag};
  if (isinf(a.imag)) return {abs(a.imag), a.imag};
  // Quartering keeps the modulus finite.
  Real scale = abs(a.real) > 1 || abs(a.imag) > 1 ? Real(0.25) : Real(4);
  Real modulus = isinf(a.real) ? abs(a.real) : hypot(a.real * scale, a.imag * scale);
  Real larger = sqrt((modulus + abs(a.real) * scale) / 2) / sqrt(scale);
  Real smaller = abs(a.imag) / (2 * larger);
  if (a.real < 0) return {smaller, copysign(larger, a.imag)};
  return {larger, copysign(smaller, a.imag)};
}

template <typename Real>
inline Complex<Real> op_rsqrt(Complex<Real> a) {
  return op_div(Complex<Real>(1), op_sqrt(a));
}

template <typename Real>
inline Complex<Real> op_exp(Complex<Real> a) {
  if (a.imag == 0) return {exp(a.real), a.imag};
  if (isinf(a.real) && !isfinite(a.imag)) {
    return a.real < 0 ? Complex<Real>(0) : Complex<Real>(a.real, a.imag - a.imag);
  }
  // In two factors, because e^real may overflow where the product does not.
  Real root = a.real > 80 ? exp(a.real / 2) : Real(1);
  Real rest = a.real > 80 ? root : exp(a.real);
  return {cos(a.imag) * root * rest, sin(a.imag) * root * rest};
}

template <typename Real>
inline Complex<Real> op_log(Complex<Real> a) {
  Real modulus = op_abs(a);
  Real larger = fmax(abs(a.real), abs(a.imag)), smaller = fmin(abs(a.real), abs(a.imag));
  // Near the unit circle the modulus has already lost the digits that matter.
  bool near_one = modulus > Real(0.75) && modulus < Real(1.5);
  Real real =
      near_one ? log1p(fma(smaller, smaller, (larger - 1) * (larger + 1))) / 2 : log(modulus);
  return {real, atan2(a.imag, a.real)};
}

template <typename Real>
inline Complex<Real> op_pow(Complex<Real> x, Complex<Real> y) {
  return op_exp(y * op_log(x));
}

template <typename Real>
inline Complex<Real> op_lerp(Complex<Real> from, Complex<Real> to, Complex<Real> weight) {
  Complex<Real> span = to - from;
  return op_abs(weight) < Real(0.5) ? from + weight * span
                                    : to - span * (Complex<Real>(1) - weight);
}
