/* SOAP (Vyas et al., 2024): Adam in the eigenbases of the running means of G G^T and G^T G, where G
 * is the gradient of a matrix. Every few steps, one power step and a QR renew each basis. */
#ifndef JF_TRAIN_SOAP_H
#define JF_TRAIN_SOAP_H

#include "train/algebra.h"
#include "train/session.h"
#include "train/update.h"

/* An axis of a parameter that has a basis. */
typedef struct {
    Ref parameter;
    int axis;
    Ref covariance, basis; /* states, like the next two; a basis has its vectors as rows */
    Ref candidate, order;  /* during a renewal: the next basis, and how its vectors were sorted */
} Side;

/* It starts as all zeros, and is to be freed even after a failure. */
typedef struct {
    Session *session;
    LIST(Side) sides;
    Executable *power, *commit; /* before and after the QR; NULL if there are no sides */
    const Algebra *algebra;
    void *library;
} Soap;

/* Chooses the sides, by the sizes that the program has so far, and loads the library. */
jf_status soap_open(Soap *soap, Session *session);
void soap_free(Soap *soap);

/* Again if the precision changes. */
jf_status soap_compile(Soap *soap);

Ref soap_change(Step *step, const Soap *soap, Ref parameter, Ref gradient);

/* Queues a renewal of the bases if one is due after `done` steps of the optimiser, and shortens
 * `*steps` to end when the next is. */
jf_status soap_refresh(const Soap *soap, int64_t every, int64_t done, int64_t *steps);

#endif
