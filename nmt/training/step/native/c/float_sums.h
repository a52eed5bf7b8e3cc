// What the sets share whose words hold floats, of 32 bits or of 16.
enum { HAS_UNITS = false };
typedef Floats Sums;

OPERATION Sums zero_sums(void) { return repeated(0); }
OPERATION Floats as_floats(Sums sums) { return sums; }
