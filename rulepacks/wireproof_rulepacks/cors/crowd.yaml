# One operation trusts 64 hosts of two sites, which is as many as are kept. `late` repeats one of them.
partner:
  request: {method: PUT, url: &url "https://api.example.com/orders", headers: {origin: &partner "https://partner.example"}}
  response: {status: 200, headers: {access-control-allow-origin: *partner, access-control-allow-credentials: "true"}}
shop1:
  request: {method: PUT, url: *url, headers: {origin: &s1 "https://shop1.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s1, access-control-allow-credentials: "true"}}
shop2:
  request: {method: PUT, url: *url, headers: {origin: &s2 "https://shop2.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s2, access-control-allow-credentials: "true"}}
shop3:
  request: {method: PUT, url: *url, headers: {origin: &s3 "https://shop3.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s3, access-control-allow-credentials: "true"}}
shop4:
  request: {method: PUT, url: *url, headers: {origin: &s4 "https://shop4.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s4, access-control-allow-credentials: "true"}}
shop5:
  request: {method: PUT, url: *url, headers: {origin: &s5 "https://shop5.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s5, access-control-allow-credentials: "true"}}
shop6:
  request: {method: PUT, url: *url, headers: {origin: &s6 "https://shop6.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s6, access-control-allow-credentials: "true"}}
shop7:
  request: {method: PUT, url: *url, headers: {origin: &s7 "https://shop7.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s7, access-control-allow-credentials: "true"}}
shop8:
  request: {method: PUT, url: *url, headers: {origin: &s8 "https://shop8.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s8, access-control-allow-credentials: "true"}}
shop9:
  request: {method: PUT, url: *url, headers: {origin: &s9 "https://shop9.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s9, access-control-allow-credentials: "true"}}
shop10:
  request: {method: PUT, url: *url, headers: {origin: &s10 "https://shop10.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s10, access-control-allow-credentials: "true"}}
shop11:
  request: {method: PUT, url: *url, headers: {origin: &s11 "https://shop11.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s11, access-control-allow-credentials: "true"}}
shop12:
  request: {method: PUT, url: *url, headers: {origin: &s12 "https://shop12.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s12, access-control-allow-credentials: "true"}}
shop13:
  request: {method: PUT, url: *url, headers: {origin: &s13 "https://shop13.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s13, access-control-allow-credentials: "true"}}
shop14:
  request: {method: PUT, url: *url, headers: {origin: &s14 "https://shop14.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s14, access-control-allow-credentials: "true"}}
shop15:
  request: {method: PUT, url: *url, headers: {origin: &s15 "https://shop15.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s15, access-control-allow-credentials: "true"}}
shop16:
  request: {method: PUT, url: *url, headers: {origin: &s16 "https://shop16.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s16, access-control-allow-credentials: "true"}}
shop17:
  request: {method: PUT, url: *url, headers: {origin: &s17 "https://shop17.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s17, access-control-allow-credentials: "true"}}
shop18:
  request: {method: PUT, url: *url, headers: {origin: &s18 "https://shop18.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s18, access-control-allow-credentials: "true"}}
shop19:
  request: {method: PUT, url: *url, headers: {origin: &s19 "https://shop19.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s19, access-control-allow-credentials: "true"}}
shop20:
  request: {method: PUT, url: *url, headers: {origin: &s20 "https://shop20.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s20, access-control-allow-credentials: "true"}}
shop21:
  request: {method: PUT, url: *url, headers: {origin: &s21 "https://shop21.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s21, access-control-allow-credentials: "true"}}
shop22:
  request: {method: PUT, url: *url, headers: {origin: &s22 "https://shop22.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s22, access-control-allow-credentials: "true"}}
shop23:
  request: {method: PUT, url: *url, headers: {origin: &s23 "https://shop23.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s23, access-control-allow-credentials: "true"}}
shop24:
  request: {method: PUT, url: *url, headers: {origin: &s24 "https://shop24.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s24, access-control-allow-credentials: "true"}}
shop25:
  request: {method: PUT, url: *url, headers: {origin: &s25 "https://shop25.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s25, access-control-allow-credentials: "true"}}
shop26:
  request: {method: PUT, url: *url, headers: {origin: &s26 "https://shop26.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s26, access-control-allow-credentials: "true"}}
shop27:
  request: {method: PUT, url: *url, headers: {origin: &s27 "https://shop27.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s27, access-control-allow-credentials: "true"}}
shop28:
  request: {method: PUT, url: *url, headers: {origin: &s28 "https://shop28.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s28, access-control-allow-credentials: "true"}}
shop29:
  request: {method: PUT, url: *url, headers: {origin: &s29 "https://shop29.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s29, access-control-allow-credentials: "true"}}
shop30:
  request: {method: PUT, url: *url, headers: {origin: &s30 "https://shop30.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s30, access-control-allow-credentials: "true"}}
shop31:
  request: {method: PUT, url: *url, headers: {origin: &s31 "https://shop31.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s31, access-control-allow-credentials: "true"}}
shop32:
  request: {method: PUT, url: *url, headers: {origin: &s32 "https://shop32.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s32, access-control-allow-credentials: "true"}}
shop33:
  request: {method: PUT, url: *url, headers: {origin: &s33 "https://shop33.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s33, access-control-allow-credentials: "true"}}
shop34:
  request: {method: PUT, url: *url, headers: {origin: &s34 "https://shop34.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s34, access-control-allow-credentials: "true"}}
shop35:
  request: {method: PUT, url: *url, headers: {origin: &s35 "https://shop35.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s35, access-control-allow-credentials: "true"}}
shop36:
  request: {method: PUT, url: *url, headers: {origin: &s36 "https://shop36.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s36, access-control-allow-credentials: "true"}}
shop37:
  request: {method: PUT, url: *url, headers: {origin: &s37 "https://shop37.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s37, access-control-allow-credentials: "true"}}
shop38:
  request: {method: PUT, url: *url, headers: {origin: &s38 "https://shop38.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s38, access-control-allow-credentials: "true"}}
shop39:
  request: {method: PUT, url: *url, headers: {origin: &s39 "https://shop39.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s39, access-control-allow-credentials: "true"}}
shop40:
  request: {method: PUT, url: *url, headers: {origin: &s40 "https://shop40.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s40, access-control-allow-credentials: "true"}}
shop41:
  request: {method: PUT, url: *url, headers: {origin: &s41 "https://shop41.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s41, access-control-allow-credentials: "true"}}
shop42:
  request: {method: PUT, url: *url, headers: {origin: &s42 "https://shop42.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s42, access-control-allow-credentials: "true"}}
shop43:
  request: {method: PUT, url: *url, headers: {origin: &s43 "https://shop43.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s43, access-control-allow-credentials: "true"}}
shop44:
  request: {method: PUT, url: *url, headers: {origin: &s44 "https://shop44.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s44, access-control-allow-credentials: "true"}}
shop45:
  request: {method: PUT, url: *url, headers: {origin: &s45 "https://shop45.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s45, access-control-allow-credentials: "true"}}
shop46:
  request: {method: PUT, url: *url, headers: {origin: &s46 "https://shop46.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s46, access-control-allow-credentials: "true"}}
shop47:
  request: {method: PUT, url: *url, headers: {origin: &s47 "https://shop47.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s47, access-control-allow-credentials: "true"}}
shop48:
  request: {method: PUT, url: *url, headers: {origin: &s48 "https://shop48.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s48, access-control-allow-credentials: "true"}}
shop49:
  request: {method: PUT, url: *url, headers: {origin: &s49 "https://shop49.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s49, access-control-allow-credentials: "true"}}
shop50:
  request: {method: PUT, url: *url, headers: {origin: &s50 "https://shop50.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s50, access-control-allow-credentials: "true"}}
shop51:
  request: {method: PUT, url: *url, headers: {origin: &s51 "https://shop51.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s51, access-control-allow-credentials: "true"}}
shop52:
  request: {method: PUT, url: *url, headers: {origin: &s52 "https://shop52.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s52, access-control-allow-credentials: "true"}}
shop53:
  request: {method: PUT, url: *url, headers: {origin: &s53 "https://shop53.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s53, access-control-allow-credentials: "true"}}
shop54:
  request: {method: PUT, url: *url, headers: {origin: &s54 "https://shop54.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s54, access-control-allow-credentials: "true"}}
shop55:
  request: {method: PUT, url: *url, headers: {origin: &s55 "https://shop55.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s55, access-control-allow-credentials: "true"}}
shop56:
  request: {method: PUT, url: *url, headers: {origin: &s56 "https://shop56.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s56, access-control-allow-credentials: "true"}}
shop57:
  request: {method: PUT, url: *url, headers: {origin: &s57 "https://shop57.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s57, access-control-allow-credentials: "true"}}
shop58:
  request: {method: PUT, url: *url, headers: {origin: &s58 "https://shop58.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s58, access-control-allow-credentials: "true"}}
shop59:
  request: {method: PUT, url: *url, headers: {origin: &s59 "https://shop59.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s59, access-control-allow-credentials: "true"}}
shop60:
  request: {method: PUT, url: *url, headers: {origin: &s60 "https://shop60.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s60, access-control-allow-credentials: "true"}}
shop61:
  request: {method: PUT, url: *url, headers: {origin: &s61 "https://shop61.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s61, access-control-allow-credentials: "true"}}
shop62:
  request: {method: PUT, url: *url, headers: {origin: &s62 "https://shop62.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s62, access-control-allow-credentials: "true"}}
shop63:
  request: {method: PUT, url: *url, headers: {origin: &s63 "https://shop63.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *s63, access-control-allow-credentials: "true"}}
late:
  request: {method: PUT, url: *url, headers: {origin: &late "https://shop1.example.com"}}
  response: {status: 200, headers: {access-control-allow-origin: *late, access-control-allow-credentials: "true"}}
