// Copies what it gets by value into its output, so that a wrong layout shows.
typedef struct {
    uchar tag;
    float4 weights;
    ushort pair[2];
    struct {
        char sign;
        long big;
    } inner;
    int3 sides;
} Settings;

typedef struct {
    ulong words[2];
} Wide;

__kernel void by_value(__global long *out, Settings settings, uint2 both, Wide wide, int3 same) {
    long all[] = {settings.tag,
                  (long)settings.weights.w,
                  settings.pair[1],
                  settings.inner.sign,
                  settings.inner.big,
                  settings.sides.z,
                  both.y,
                  (long)wide.words[1],
                  same.z};
    for (int i = 0; i < 9; i++) {
        out[i] = all[i];
    }
}
