#ifndef CULVERT_TESTS_WRAPPERS_MOCK_H
#define CULVERT_TESTS_WRAPPERS_MOCK_H

/* Points an environment variable at one of the libraries in mocks/, and returns its path. */
const char *use_mock(const char *variable, const char *name);

const char *use_old_driver(void);

#endif
