/* A server built on glibc before 2.26, as conda-forge's is, includes this. It has since become part
 * of: */
#include <locale.h>
