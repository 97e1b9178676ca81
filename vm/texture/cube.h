// Cube maps: from a direction to a place on a face, and from one face to the next.
#ifndef VM_TEXTURE_CUBE_H
#define VM_TEXTURE_CUBE_H

#include <stdint.h>

enum { CUBE_FACES = 6 };

// Gives the face, and the place on it from 0 to 1.
int32_t cube_project(const float direction[3], double place[2]);

// Turns changes of the direction into changes of the place.
void cube_slopes(const float direction[3], float slopes[2][3]);

// Moves a texel that is just off its face, which is at[2], to the neighbouring face.
void cube_cross_edge(int32_t size, int32_t at[3]);

#endif
