# A minimal Debian, for an engine that cannot pull Debian's official image. `endiff setup --runtime docker`
# prepares the context: packages/ has the essential packages and apt, and root/ has them unpacked.
FROM scratch AS installed
COPY root /
COPY packages /packages
RUN export DEBIAN_FRONTEND=noninteractive \
 && touch /var/lib/dpkg/status && ln -s mawk /usr/bin/awk \
 && dpkg --force-depends --force-unsafe-io --install /packages/base-passwd_* /packages/base-files_* \
 && dpkg --force-depends --force-unsafe-io --install /packages/dpkg_* /packages/libc6_* \
 && rm /usr/bin/awk && dpkg --force-depends --force-unsafe-io --install /packages/mawk_* \
 && dpkg --force-depends --force-unsafe-io --unpack /packages/*.deb \
 && dpkg --configure --pending \
 && rm -rf /packages /usr/share/locale /usr/share/info /usr/share/man/*/*

FROM scratch
COPY --from=installed / /
CMD ["bash"]
