// Rounding of doubles to whole numbers, in place of the built-ins. On a processor without AVX-512,
// lavapipe's treat a double as a float: they leave one beyond 2^24 as it is, and drop a zero's
// sign.

// Of a number that is not negative. From 2^52 on, every double is whole.
double nearest_whole(double magnitude) {
  const double all_whole = 4503599627370496.0lf;
  precise double rounded = (magnitude + all_whole) - all_whole;
  return magnitude < all_whole ? rounded : magnitude;
}

double whole_nearest(double a) { return with_sign_of(nearest_whole(abs(a)), a); }

double whole_toward_zero(double a) {
  double nearest = nearest_whole(abs(a));
  return with_sign_of(nearest > abs(a) ? nearest - 1.0lf : nearest, a);
}

double whole_below(double a) {
  double nearest = whole_nearest(a);
  return nearest > a ? nearest - 1.0lf : nearest;
}

double whole_above(double a) {
  double nearest = whole_nearest(a);
  return nearest < a ? with_sign_of(abs(nearest + 1.0lf), a) : nearest;
}

float whole_nearest(float a) { return roundEven(a); }
float whole_toward_zero(float a) { return trunc(a); }
float whole_below(float a) { return floor(a); }
float whole_above(float a) { return ceil(a); }

#define roundEven whole_nearest
#define trunc whole_toward_zero
#define floor whole_below
#define ceil whole_above
