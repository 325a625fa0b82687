def with_variants(cases, budget):
    raise NotImplementedError
