"""From files to cases: RUN lines, ENDIFF lines and the standard probes."""
