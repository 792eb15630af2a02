// The mean of each pixel's 3x3 neighbourhood, with the image's edges repeated.

static float pixel(__global const float *image, int x, int y, int width, int height) {
    return image[clamp(y, 0, height - 1) * width + clamp(x, 0, width - 1)];
}

// Each group first copies its pixels and their border to `tile`.
__kernel void blur(__global float *out, __global const float *image, __local float *tile, int width,
                   int height) {
    int pitch = (int)get_local_size(0) + 2, rows = (int)get_local_size(1) + 2;
    int left = (int)(get_group_id(0) * get_local_size(0));
    int top = (int)(get_group_id(1) * get_local_size(1));
    int column = (int)get_local_id(0), row = (int)get_local_id(1);
    for (int y = row; y < rows; y += rows - 2) {
        for (int x = column; x < pitch; x += pitch - 2) {
            tile[y * pitch + x] = pixel(image, left + x - 1, top + y - 1, width, height);
        }
    }
    barrier(CLK_LOCAL_MEM_FENCE);
    float sum = 0;
    for (int i = 0; i < 9; i++) {
        sum += tile[(row + i / 3) * pitch + column + i % 3];
    }
    if (left + column < width && top + row < height) {
        out[(top + row) * width + left + column] = sum * (1.0f / 9);
    }
}

__kernel void blur_simple(__global float *out, __global const float *image, __local float *unused,
                          int width, int height) {
    int x = (int)get_global_id(0), y = (int)get_global_id(1);
    float sum = 0;
    for (int i = 0; i < 9; i++) {
        sum += pixel(image, x + i / 3 - 1, y + i % 3 - 1, width, height);
    }
    if (x < width && y < height) {
        out[y * width + x] = sum / 9;
    }
}
