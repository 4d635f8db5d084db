/** How many objects are worked on at once. */
export const IN_FLIGHT = 16;
