// Written by tools/fit_polynomials.py.

#if NEEDS_EXPM1
// (e^t - 1 - t) / t^2, for t from -0.35 to 0.35
double expm1_series(double t) {
  precise double p = 2.5106263269311678e-08lf;
  p = fma(fma(p, t, 2.7621325347067737e-07lf), t, 2.7557252861387166e-06lf);
  p = fma(fma(p, t, 2.4801518669627899e-05lf), t, 1.9841269876842176e-04lf);
  p = fma(fma(p, t, 1.3888888918920927e-03lf), t, 8.3333333333255512e-03lf);
  p = fma(fma(p, t, 4.1666666666620673e-02lf), t, 1.6666666666666671e-01lf);
  p = fma(p, t, 5.0000000000000011e-01lf);
  return p;
}
#endif

#if NEEDS_SIN
// (sin x - x) / x^3, where t = x^2, for t from 0 to 0.62
double sin_series(double t) {
  precise double p = 1.5917419542425709e-10lf;
  p = fma(fma(p, t, -2.5051121979112955e-08lf), t, 2.7557316055157837e-06lf);
  p = fma(fma(p, t, -1.9841269836667129e-04lf), t, 8.3333333333308873e-03lf);
  p = fma(p, t, -1.6666666666666666e-01lf);
  return p;
}
#endif

#if NEEDS_SIN
// (cos x - 1) / x^2, where t = x^2, for t from 0 to 0.62
double cos_series(double t) {
  precise double p = -1.1367479994843233e-11lf;
  p = fma(fma(p, t, 2.0875877922899793e-09lf), t, -2.7557315510629685e-07lf);
  p = fma(fma(p, t, 2.4801587293532821e-05lf), t, -1.3888888888880569e-03lf);
  p = fma(fma(p, t, 4.1666666666666637e-02lf), t, -5.0000000000000000e-01lf);
  return p;
}
#endif

#if NEEDS_ATAN
// (atan x - x) / x^3, where t = x^2, for t from 0 to 1
double atan_series(double t) {
  precise double p = -1.2160728623100972e-05lf;
  p = fma(fma(p, t, 1.4016823423852010e-04lf), t, -7.6715654374231361e-04lf);
  p = fma(fma(p, t, 2.6666240233623223e-03lf), t, -6.6611199124585732e-03lf);
  p = fma(fma(p, t, 1.2877881638748135e-02lf), t, -2.0369193454791133e-02lf);
  p = fma(fma(p, t, 2.7675340226283478e-02lf), t, -3.3818739840932713e-02lf);
  p = fma(fma(p, t, 3.8760569974975727e-02lf), t, -4.3094448363131636e-02lf);
  p = fma(fma(p, t, 4.7524845700954568e-02lf), t, -5.2613570890106078e-02lf);
  p = fma(fma(p, t, 5.8820907192644337e-02lf), t, -6.6666384263836934e-02lf);
  p = fma(fma(p, t, 7.6923055318255357e-02lf), t, -9.0909089800659398e-02lf);
  p = fma(fma(p, t, 1.1111111107616237e-01lf), t, -1.4285714285655740e-01lf);
  p = fma(fma(p, t, 1.9999999999999610e-01lf), t, -3.3333333333333331e-01lf);
  return p;
}
#endif

#if NEEDS_ERF
// erf(x) / x, where t = x^2, for t from 0 to 1
double erf_series(double t) {
  precise double p = -7.7985438505499473e-10lf;
  p = fma(fma(p, t, 1.3721520406351094e-08lf), t, -1.6208829856810202e-07lf);
  p = fma(fma(p, t, 1.6447471190594618e-06lf), t, -1.4924740785377576e-05lf);
  p = fma(fma(p, t, 1.2055295112667001e-04lf), t, -8.5483259825432252e-04lf);
  p = fma(fma(p, t, 5.2239776072699456e-03lf), t, -2.6866170643256995e-02lf);
  p = fma(fma(p, t, 1.1283791670945130e-01lf), t, -3.7612638903183543e-01lf);
  p = fma(p, t, 1.1283791670955126e+00lf);
  return p;
}
#endif

#if NEEDS_ERFC
// (1 + 2x) e^(x^2) erfc(x) - 1, where t = (x - 3) / (x + 3), for t from -0.74 to 0.81
double erfc_series(double t) {
  precise double p = -1.3756200538405040e-08lf;
  p = fma(fma(p, t, 2.0911450856136413e-08lf), t, 1.0792884585041592e-07lf);
  p = fma(fma(p, t, -1.1656487289406797e-07lf), t, -6.2621782880213852e-07lf);
  p = fma(fma(p, t, 3.3927296083085439e-07lf), t, 3.4798077373412206e-06lf);
  p = fma(fma(p, t, -7.2373154044014438e-07lf), t, -2.0103921854986678e-05lf);
  p = fma(fma(p, t, 4.9472475799520410e-06lf), t, 1.2510029502327009e-04lf);
  p = fma(fma(p, t, -1.0515938187784078e-04lf), t, -7.7983243659091592e-04lf);
  p = fma(fma(p, t, 1.8886903097135518e-03lf), t, 2.5293918332291560e-03lf);
  p = fma(fma(p, t, -2.3770514915146791e-02lf), t, 6.8308027342996999e-02lf);
  p = fma(fma(p, t, -1.1927366341543914e-01lf), t, 1.2964515870278631e-01lf);
  p = fma(fma(p, t, -4.7562294353448810e-02lf), t, -1.3562110612458136e-01lf);
  p = fma(p, t, 2.5300805826972966e-01lf);
  return p;
}
#endif

#if USES_erfinv
// erfinv(x) / x, where t = w - 1 and w = -ln(1 - x^2), for t from -1 to 3
double erfinv_middle(double t) {
  precise double p = -3.4136406502032177e-17lf;
  p = fma(fma(p, t, 9.0744082706305809e-16lf), t, -9.2738899693317998e-15lf);
  p = fma(fma(p, t, 3.2536391472559185e-14lf), t, 1.5011191459243096e-13lf);
  p = fma(fma(p, t, -1.3859560093432558e-12lf), t, -3.6884009886049805e-12lf);
  p = fma(fma(p, t, 6.7586045832165662e-11lf), t, 1.6527758107151660e-11lf);
  p = fma(fma(p, t, -3.0241322990910814e-09lf), t, 6.0401605193707077e-09lf);
  p = fma(fma(p, t, 1.2231710192733423e-07lf), t, -5.6522522611755317e-07lf);
  p = fma(fma(p, t, -4.2755856945238375e-06lf), t, 3.8201872482664297e-05lf);
  p = fma(fma(p, t, 1.0012177622684841e-04lf), t, -2.3763699555778717e-03lf);
  p = fma(fma(p, t, 4.2507092448250553e-03lf), t, 2.4783287028621087e-01lf);
  p = fma(p, t, 1.1273743936892278e+00lf);
  return p;
}
#endif

#if USES_erfinv
// erfinv(x) / x - sqrt(w), where t = sqrt(w) - 3, for t from -1 to 1
double erfinv_tail(double t) {
  precise double p = 8.5633744887338257e-10lf;
  p = fma(fma(p, t, -1.4206203938109423e-09lf), t, -6.0352015027934597e-09lf);
  p = fma(fma(p, t, 1.7585649778447932e-08lf), t, 1.2912833051249412e-10lf);
  p = fma(fma(p, t, -7.4266038311130174e-08lf), t, 1.6565134412256409e-07lf);
  p = fma(fma(p, t, -7.0629901015098021e-08lf), t, -6.4301857204044027e-07lf);
  p = fma(fma(p, t, 1.9949412581979246e-06lf), t, -1.6531895855552811e-06lf);
  p = fma(fma(p, t, -5.9457832430682482e-06lf), t, 2.1935019304144057e-05lf);
  p = fma(fma(p, t, -2.2873626953994708e-05lf), t, -4.6460609551795404e-05lf);
  p = fma(fma(p, t, 2.0551670092893307e-04lf), t, -2.8312438225615202e-04lf);
  p = fma(fma(p, t, -1.4889811722760803e-04lf), t, 1.4837373399824423e-03lf);
  p = fma(fma(p, t, -3.5587940148667932e-03lf), t, 5.6851824180768123e-03lf);
  p = fma(fma(p, t, -7.6438055700957883e-03lf), t, 9.4455220119865884e-03lf);
  p = fma(fma(p, t, 1.6752766934001631e-03lf), t, -1.6702320127172929e-01lf);
  return p;
}
#endif

#if USES_erfinv
// erfinv(x) / x - sqrt(w), where t = sqrt(w) - 5, for t from -1 to 1.01
double erfinv_far_tail(double t) {
  precise double p = -1.9898213559928466e-11lf;
  p = fma(fma(p, t, 4.2890695468838559e-11lf), t, 6.7413552612083227e-11lf);
  p = fma(fma(p, t, -4.3754916882595674e-10lf), t, 1.3199267259285433e-09lf);
  p = fma(fma(p, t, -3.4715501097179309e-09lf), t, 7.8175551817296331e-09lf);
  p = fma(fma(p, t, -1.5254678326247117e-08lf), t, 2.9020879510585813e-08lf);
  p = fma(fma(p, t, -6.7556490233429195e-08lf), t, 2.2905206746075989e-07lf);
  p = fma(fma(p, t, -9.9302927715179769e-07lf), t, 4.5260526668685863e-06lf);
  p = fma(fma(p, t, -1.9681770718722949e-05lf), t, 7.5995278083667252e-05lf);
  p = fma(fma(p, t, -2.1503011982657347e-04lf), t, -1.3871931837968116e-04lf);
  p = fma(fma(p, t, 1.0300464864545323e-02lf), t, -1.5009359859141566e-01lf);
  return p;
}
#endif
