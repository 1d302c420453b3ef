/* Go-back-N with a bug: the window is as large as the range of sequence numbers, which is what a
 * field of k bits and a window of 2^k frames give. When a whole window arrives but is not
 * acknowledged in time, the sender repeats it, and the receiver takes the repeats for new data. */

#define NO_SPARE_NUMBER
#include "sliding_window.pml"
